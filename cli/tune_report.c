#include "cli/tune_report.h"

#include <stdio.h>

#include "engine/fingerprint.h"
#include "engine/formats/pack.h"

enum { MOST_NAME_SHOWN = 48 };

static const struct {
    const char *code, *words;
} proofs[] = {
    [PROOF_BITS] = {"bits", ""},
    [PROOF_INTEGER_SUMS] = {"integer-sums", "; proved with its float atomics adding integers"},
    [PROOF_ANY_ORDER] = {"any-order", "; proved but for the order of its output, which varies"},
    [PROOF_TOLERANCE] = {"tolerance", "; proved within the tolerance"},
};

static json_t *row_of(const Subject *subject) {
    g_autofree char *code = subject->kernel ? fingerprint_function(subject->kernel) : NULL;
    return json_pack("{so so ss* sf sf}", "kernel", cli_json_text(subject->symbol), "name",
                     cli_json_text(subject->name), "code", code, "share", subject->share,
                     "microseconds", subject->microseconds);
}

json_t *tune_row(const Subject *subject, const Tuned *tuned) {
    g_autofree char *steps = plan_describe(tuned->plan);
    json_t *row = row_of(subject);
    json_object_update_new(
        row, json_pack("{si sf sf sf ss ss si si sf sf}", "launches", (int)subject->launches->len,
                       "speedup", tuned->speedups.mean, "worst", tuned->speedups.worst,
                       "default_speedup", tuned->default_speedup, "plan", steps, "proof",
                       proofs[tuned->proof].code, "assembled", (int)tuned->assembled, "timed",
                       (int)tuned->timed, "seconds", tuned->seconds, "covered",
                       subject->microseconds > 0 ? MIN(subject->replayed / subject->microseconds, 1)
                                                 : 1));
    return row;
}

json_t *tune_row_of_failure(const Subject *subject, const char *cause) {
    json_t *row = row_of(subject);
    json_object_set_new(row, "message", cli_json_text(cause));
    return row;
}

static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

// Launches of a shape that was not captured are taken to gain nothing.
void tune_add_totals(json_t *document, const json_t *rows) {
    double timed = 0, tuned = 0, saved = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        timed += number_at(row, "share");
        if (unpack_text(row, "message"))
            continue;
        tuned += number_at(row, "share");
        saved += number_at(row, "share") * number_at(row, "covered") *
                 (1 - 1 / number_at(row, "speedup"));
    }
    if (timed > 0)
        json_object_update_new(document, json_pack("{sf sf}", "tuned_share", tuned,
                                                   "predicted_speedup", 1 / (1 - saved)));
}

static const char *words_of_proof(const json_t *row) {
    for (size_t i = 0; number_at(row, "speedup") > 1 && i < G_N_ELEMENTS(proofs); i++)
        if (g_str_equal(proofs[i].code, unpack_text(row, "proof")))
            return proofs[i].words;
    return "";
}

void tune_print_row(const json_t *row) {
    fprintf(stderr, "%s: %.2fx", unpack_text(row, "name"), number_at(row, "speedup"));
    if (number_at(row, "launches") > 1)
        fprintf(stderr, " over %.0f launches, at worst %.2fx", number_at(row, "launches"),
                number_at(row, "worst"));
    fprintf(stderr, " (%.0f plans timed in %.1f s): %s%s\n", number_at(row, "timed"),
            number_at(row, "seconds"), unpack_text(row, "plan"), words_of_proof(row));
}

// The plan's passes, without their sites and arguments.
static char *outline_of(const char *plan) {
    g_autoptr(GRegex) details = g_regex_new("@\\S*|\\[.*?\\]|\\(.*?\\)", 0, 0, NULL);
    g_autofree char *bare = g_regex_replace_literal(details, plan, -1, 0, "", 0, NULL);
    g_auto(GStrv) words = g_strsplit(bare, " ", -1);
    g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);
    GString *outline = g_string_new(NULL);
    for (char **word = words; *word; word++)
        if (**word && g_hash_table_add(said, *word))
            g_string_append_printf(outline, "%s%s", outline->len ? ", " : "", *word);
    return g_string_free(outline, false);
}

void tune_print_table(const json_t *document) {
    const json_t *rows = json_object_get(document, "kernels");
    if (!json_object_get(document, "tuned_share"))
        return;
    int width = (int)strlen("kernel");
    for (size_t i = 0; i < json_array_size(rows); i++)
        width = CLAMP((int)strlen(unpack_text(json_array_get(rows, i), "name")), width,
                      MOST_NAME_SHOWN);
    fprintf(stderr, "\n share  speed-up  %-*s  result\n", width, "kernel");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *cause = unpack_text(row, "message");
        g_autofree char *speedup =
            cause ? g_strdup("-") : g_strdup_printf("%.2fx", number_at(row, "speedup"));
        g_autofree char *result = cause ? g_strconcat("not tuned: ", cause, NULL)
                                  : number_at(row, "speedup") > 1
                                      ? outline_of(unpack_text(row, "plan"))
                                      : g_strdup("no plan beats the original");
        fprintf(stderr, "%5.1f%%  %8s  %-*s  %s\n", 100 * number_at(row, "share"), speedup, width,
                unpack_text(row, "name"), result);
    }
    fprintf(stderr, "Tuned %.1f%% of the GPU time; predicted speed-up of all of it: %.2fx\n",
            100 * number_at(document, "tuned_share"), number_at(document, "predicted_speedup"));
}
