// ptxopt profile
#include <inttypes.h>
#include <stdio.h>

#include "cli/shared/session.h"
#include "ir/source.h"
#include "runtime/tune/instrument.h"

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

static void add_kernel(GString *out, const Subject *subject, const KernelProfile *profile,
                       const LineIndex *lines) {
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

static KernelProfile *profile_kernel(const Session *session, const Subject *subject,
                                     const Assembly *assembly) {
    const KernelReport *report = g_hash_table_lookup(assembly->kernels, subject->kernel->name);
    g_autoptr(GError) error = NULL;
    KernelProfile *profile =
        subject->obstacle
            ? NULL
            : instrument_profile(session->worker, session->ptxas, subject->kernel,
                                 report ? report->registers : 0, subject->launches, &error);
    if (!profile)
        cli_error("cannot profile %s: %s", subject->name,
                  error ? error->message : subject->obstacle);
    return profile;
}

static bool save(const Session *session, const GPtrArray *profiles, GError **error) {
    const char *output = session->arguments.output;
    G_GNUC_UNUSED g_auto(OutputLock) lock = cli_lock_output(output);
    g_autoptr(json_t) document = profile_to_json(profiles, session->module);
    return (!cli_output_has_contents(output) || profile_keep_others(document, output, error)) &&
           cli_write_json(output, g_steal_pointer(&document), error);
}

static Status profile_all(const Session *session, const Assembly *assembly) {
    g_autoptr(GPtrArray) profiles =
        g_ptr_array_new_with_free_func((GDestroyNotify)kernel_profile_free);
    g_autoptr(LineIndex) lines = line_index_new(session->module);
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH_IN (Subject, subject, session->subjects) {
        KernelProfile *profile = profile_kernel(session, subject, assembly);
        if (profile) {
            g_ptr_array_add(profiles, profile);
            add_kernel(text, subject, profile, lines);
        }
    }
    if (!profiles->len)
        return STATUS_FAILED;
    const Arguments *arguments = &session->arguments;
    g_autoptr(GError) error = NULL;
    bool written = arguments->json || arguments->output
                       ? save(session, profiles, &error)
                       : cli_write(NULL, text->str, text->len, &error);
    if (!written)
        return cli_fail(error);
    return profiles->len == session->subjects->len ? STATUS_DONE : STATUS_FAILED;
}

int command_profile(int argc, char **argv) {
    const Syntax syntax = {
        .name = "profile",
        .usage = "IN.ptx -- PROGRAM ARGS...",
        .summary = "Counts, for each branch, how often a warp skips, enters whole or diverges,\n"
                   "and which patterns a row of flags makes. With -o or --json it writes a\n"
                   "profile file, which explain and tune read.",
        .examples = "Examples:\n"
                    "  ptxopt profile conv.ptx -- ./app input.bin\n"
                    "  ptxopt profile conv.ptx -o conv.profile --capture launches\n",
        .takes = TAKES_OUTPUT,
        .file_count = 1,
    };
    g_auto(Session) session = {0};
    Status status = session_parse(syntax, false, argc, argv, &session);
    status = status ? status : session_start(&session);
    if (status)
        return status;
    g_autoptr(Assembly) assembly =
        session_finish_assembly(session_assemble(&session, session.module), session.module);
    if (!assembly)
        return STATUS_FAILED;
    return profile_all(&session, assembly);
}
