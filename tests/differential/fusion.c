// Asks the real ptxas, with no GPU, whether a rewrite changes what it fuses. Each instruction gets
// a source line of its own, and nvdisasm tells whether the line of a sum became an FMA or an ADD.
#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/differential/differential.h"
#include "tests/support/files.h"

enum { AS_ADD = 1, AS_FMA = 2 };

// Also marks the lines that hold a sum which ptxas may fuse.
static char *numbered(char *const *lines, bool *is_sum) {
    g_autoptr(GRegex) instruction = g_regex_new("^\\s*(@\\S+\\s+)?[a-z].*;", 0, 0, NULL);
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; lines[i]; i++) {
        is_sum[i + 1] = has_loose_sum(lines[i]);
        if (g_regex_match(instruction, lines[i], 0, NULL))
            g_string_append_printf(text, ".loc 1 %u 0\n", i + 1);
        g_string_append_printf(text, "%s\n", lines[i]);
    }
    return g_string_free(text, false);
}

static char *disassemble(const Ptxas *ptxas, const char *text, GError **error) {
    g_autoptr(Assembly) assembly =
        ptxas_finish(ptxas_start(ptxas, "sm_90", text, strlen(text), NULL), error);
    g_autofree char *path = NULL;
    int descriptor = assembly ? g_file_open_tmp("ptxopt-XXXXXX.cubin", &path, error) : -1;
    if (descriptor < 0)
        return NULL;
    close(descriptor);
    const char *command[] = {"nvdisasm", "--print-code", "--print-line-info", path, NULL};
    char *listing = NULL;
    if (g_file_set_contents(path, g_bytes_get_data(assembly->cubin, NULL),
                            (gssize)g_bytes_get_size(assembly->cubin), error))
        g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &listing, NULL,
                     NULL, error);
    g_unlink(path);
    return listing;
}

// By line, the forms that its copies take. NULL if a tool fails.
static guint8 *forms_by_line(Campaign *campaign, uint32_t seed, const char *text, unsigned count) {
    char *options[] = {"-lineinfo", NULL};
    g_autoptr(GError) error = NULL;
    g_autofree char *listing =
        disassemble(&(Ptxas){campaign->ptxas->path, .options = options}, text, &error);
    if (!listing) {
        campaign_fail(campaign, seed, "%s", error->message);
        return NULL;
    }
    // An FMA on -RZ only loads a constant, and one with a pair of ones only adds.
    g_autoptr(GRegex) pattern =
        g_regex_new("line (\\d+)|\\b[FDH](ADD|FMA)(?!.*-RZ, RZ)(.*, 1, 1, )?", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    guint8 *forms = g_malloc0(count);
    unsigned long line = 0;
    for (g_regex_match(pattern, listing, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        if (*parts[1])
            line = strtoul(parts[1], NULL, 10);
        else if (line < count)
            forms[line] |= g_str_equal(parts[2], "FMA") && !parts[3] ? AS_FMA : AS_ADD;
    }
    return forms;
}

void test_fusion(Campaign *campaign, uint32_t seed, G_GNUC_UNUSED void *data) {
    g_autoptr(Trial) trial = NULL;
    g_autofree char *plain = generate_kernel(campaign->grammar, seed, &trial);
    if (!has_loose_sum(plain))
        return;
    g_auto(GStrv) lines = g_strsplit(plain, "\n", -1);
    unsigned count = g_strv_length(lines) + 1;
    g_autofree bool *is_sum = g_new0(bool, count);
    g_autofree char *text = numbered(lines, is_sum);
    g_autoptr(Module) module = parse_valid("random.ptx", text);
    g_autofree char *rewritten = campaign_rewrite(campaign, seed, module, trial);

    g_autofree guint8 *before = forms_by_line(campaign, seed, text, count);
    g_autofree guint8 *after = before ? forms_by_line(campaign, seed, rewritten, count) : NULL;
    g_atomic_int_inc(&campaign->assembled);
    for (unsigned line = 1; after && line < count; line++)
        if (is_sum[line] && before[line] && (after[line] & ~before[line])) {
            campaign_fail(campaign, seed, "ptxas %s fuses line %u: %s",
                          before[line] == AS_FMA ? "no longer" : "now", line, lines[line - 1]);
            campaign_keep(campaign, seed, "", text);
            campaign_keep(campaign, seed, "-rewritten", rewritten);
            return;
        }
}
