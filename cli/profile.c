// ptxopt profile
#include <inttypes.h>
#include <stdio.h>

#include "cli/shared/session.h"
#include "ir/source.h"

enum { PATTERNS_SHOWN = 8 };

static double percent(uint64_t part, uint64_t whole) {
    return 100.0 * (double)part / (double)whole;
}

static void add_branch(GString *out, const BranchCount *branch, Position position) {
    uint64_t warps = branch->skipped + branch->entered + branch->diverged;
    if (warps)
        g_string_append_printf(out, "  %12" PRIu64 " %7.1f%% %7.1f%% %7.1f%%", warps,
                               percent(branch->skipped, warps), percent(branch->entered, warps),
                               percent(branch->diverged, warps));
    else
        g_string_append_printf(out, "  %12d %8s %8s %8s", 0, "-", "-", "-");
    g_string_append_printf(out, " %6u  %s:%u\n", branch->site, position.file, position.line);
}

static int by_warps(const void *left, const void *right, void *data) {
    const PatternCount *count = data;
    uint64_t a = count->warps[*(const unsigned *)left];
    uint64_t b = count->warps[*(const unsigned *)right];
    return (a < b) - (a > b);
}

static void add_patterns(GString *out, const PatternCount *count) {
    g_autoptr(GArray) seen = g_array_new(false, false, sizeof(unsigned));
    uint64_t total = 0;
    for (unsigned pattern = 0; pattern < 1U << count->flag_count; pattern++) {
        total += count->warps[pattern];
        if (count->warps[pattern])
            g_array_append_val(seen, pattern);
    }
    if (!total)
        return;
    g_array_sort_with_data(seen, by_warps, (void *)count);
    g_string_append(out, "  flags at sites");
    for (unsigned i = 0; i < count->flag_count; i++)
        g_string_append_printf(out, " %u", count->sites[i]);
    g_string_append(out, ":\n   ");
    for (unsigned i = 0; i < MIN(seen->len, PATTERNS_SHOWN); i++) {
        unsigned pattern = g_array_index(seen, unsigned, i);
        g_autofree char *text = profile_pattern_text(count, pattern);
        g_string_append_printf(out, "%s %s %.1f%%", i ? "," : "", text,
                               percent(count->warps[pattern], total));
    }
    if (seen->len > PATTERNS_SHOWN)
        g_string_append_printf(out, " and %u more", seen->len - PATTERNS_SHOWN);
    g_string_append_c(out, '\n');
}

static void add_kernel(GString *out, const Subject *subject, const KernelProfile *profile) {
    g_autoptr(LineIndex) lines = line_index_new(subject->kernel->module);
    g_string_append_printf(out, "%s%s, %u %s\n", out->len ? "\n" : "", subject->name,
                           profile->launches, profile->launches == 1 ? "launch" : "launches");
    g_string_append(out, profile->branches->len
                             ? "         warps     skip    enter  diverge   site  branch\n"
                             : "  no conditional branch\n");
    FOR_EACH_BLOCK (block, subject->kernel) {
        const Instr *last = block->last;
        const BranchCount *branch = last ? branch_count_at(profile->branches, last->ordinal) : NULL;
        if (branch)
            add_branch(out, branch, source_position(lines, last->location, last->offset));
    }
    for (unsigned i = 0; i < profile->patterns->len; i++)
        add_patterns(out, &g_array_index(profile->patterns, PatternCount, i));
}

// Takes `document`.
static bool save(const Session *session, json_t *document, GError **error) {
    const char *output = session->arguments.output;
    G_GNUC_UNUSED g_auto(OutputLock) lock = cli_lock_output(output);
    if (!cli_output_has_contents(output) || profile_keep_others(document, output, error))
        return cli_write_json(output, document, error);
    json_decref(document);
    return false;
}

static Status profile_all(const Session *session) {
    g_autoptr(json_t) document = profile_document();
    g_autoptr(GString) text = g_string_new(NULL);
    unsigned failures = 0;
    FOR_EACH_IN (Subject, subject, session->subjects) {
        g_autoptr(GError) error = NULL;
        KernelProfile *profile = session_profile(session, subject, &error);
        if (profile) {
            profile_add_to_document(document, profile, subject->kernel);
            add_kernel(text, subject, profile);
            kernel_profile_free(profile);
        } else if (subject->kernel) {
            failures +=
                cli_error("cannot profile %s: %s", subject->name, error->message) != STATUS_DONE;
        } else {
            fprintf(stderr, "ptxopt: note: %s, %.1f%% of the GPU time: %s\n", subject->name,
                    100 * subject->share, error->message);
        }
    }
    if (!text->len)
        return failures ? STATUS_FAILED : cli_error("no kernel has PTX");
    const Arguments *arguments = &session->arguments;
    g_autoptr(GError) error = NULL;
    bool written = arguments->json || arguments->output
                       ? save(session, g_steal_pointer(&document), &error)
                       : cli_write(NULL, text->str, text->len, &error);
    if (!written)
        return cli_fail(error);
    return failures ? STATUS_FAILED : STATUS_DONE;
}

int command_profile(int argc, char **argv) {
    const Syntax syntax = {
        .name = "profile",
        .usage = "[IN.ptx] -- PROGRAM ARGS...",
        .summary = "Counts, for each branch, how often a warp skips, enters whole or diverges,\n"
                   "and which patterns a row of flags makes. With -o or --json it writes a\n"
                   "profile file, which explain and tune read.",
        .examples = "Examples:\n"
                    "  ptxopt profile -- ./app input.bin\n"
                    "  ptxopt profile conv.ptx -o conv.profile --capture launches\n",
        .takes = TAKES_OUTPUT | TAKES_FEWER_FILES,
        .file_count = 1,
    };
    g_auto(Session) session = {0};
    Status status = session_parse(syntax, false, argc, argv, &session);
    status = status ? status : session_start(&session);
    return status ? (int)status : (int)profile_all(&session);
}
