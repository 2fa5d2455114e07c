#include "cli/shared/request.h"

#include <string.h>

#include "cli/shared/report.h"
#include "parser/parse.h"

// Options as they were typed.
typedef struct {
    gboolean copy_only;
    char **passes;
    char **disabled;
    char **profiles;
    gboolean force;
    gboolean no_ptxas, no_jit, asks_occupancy;
    gboolean reprint;
    gboolean verify_each;
    char *print_after;
    gint64 bisect;
} Choices;

enum { ENTRY_COUNT = 17 };
typedef struct {
    GOptionEntry list[ENTRY_COUNT];
} Entries;

static Entries entries_for(Request *request, Choices *choices) {
    const GOptionArg flag = G_OPTION_ARG_NONE;
    const GOptionArg texts = G_OPTION_ARG_FILENAME_ARRAY;
    return (Entries){{
        {"O0", 0, G_OPTION_FLAG_HIDDEN, flag, &choices->copy_only, NULL, NULL},
        {"passes", 0, 0, texts, &choices->passes, "Run only these passes; -O0 runs none", "A,B"},
        {"disable", 0, 0, texts, &choices->disabled, "Leave out these passes", "A,B"},
        {"tuning", 0, 0, texts, &request->tuning_paths,
         "Use the plans that 'ptxopt tune' measured; may be repeated", "FILE"},
        {"profile", 0, 0, texts, &choices->profiles,
         "Price rewrites for the data that 'ptxopt profile' saw; may be repeated", "FILE"},
        {"force", 0, 0, flag, &choices->force, "Make every legal rewrite, whatever its price",
         NULL},
        {"no-ptxas", 0, 0, flag, &choices->no_ptxas,
         "Do not ask ptxas, and make only the rewrites that need no vetting", NULL},
        {"no-jit", 0, 0, flag, &choices->no_jit, "No driver will compile the PTX for another GPU",
         NULL},
        {"asks-occupancy", 0, 0, flag, &choices->asks_occupancy,
         "The program asks how many blocks fit, and may size its grids by that", NULL},
        {"remarks", 0, 0, flag, &request->remarks, "Say each decision", NULL},
        {"dot", 0, 0, flag, &request->dot, "Draw the control flow before and after, for Graphviz",
         NULL},
        {"reprint", 0, 0, flag, &choices->reprint, "Print every function anew", NULL},
        {"verify-each", 0, 0, flag, &choices->verify_each, "Check the code after each pass", NULL},
        {"print-after", 0, 0, G_OPTION_ARG_FILENAME, &choices->print_after,
         "Show each function after this pass", "PASS"},
        {"bisect", 0, 0, G_OPTION_ARG_INT64, &choices->bisect, "Stop after N rewrites", "N"},
        {"time-report", 0, 0, flag, &request->time_report, "Say where the time went", NULL},
        G_OPTION_ENTRY_NULL,
    }};
}

bool request_option_takes_value(const char *option) {
    Request request;
    Choices choices;
    Entries entries = entries_for(&request, &choices);
    return cli_option_takes_value(entries.list, option);
}

static bool read_pass_lists(char **lists, PassSet *set, GError **error) {
    for (; lists && *lists; lists++) {
        if (!settings_read_passes(*lists, set, error))
            return false;
    }
    return true;
}

static bool apply_choices(const Choices *choices, RewriteOptions *options, GError **error) {
    PassSet chosen = choices->passes ? 0 : ALL_PASSES;
    PassSet disabled = 0;
    if (!read_pass_lists(choices->passes, &chosen, error) ||
        !read_pass_lists(choices->disabled, &disabled, error))
        return false;
    options->passes = choices->copy_only ? 0 : chosen & ~disabled;
    options->force = choices->force;
    options->no_ptxas = choices->no_ptxas;
    options->no_jit = choices->no_jit;
    options->asks_occupancy = choices->asks_occupancy;
    options->reprint = choices->reprint;
    options->verify_each = choices->verify_each;
    options->bisect = choices->bisect;
    options->print_after = choices->print_after ? pass_named(choices->print_after) : NULL;
    if (choices->print_after && !options->print_after) {
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                    "--print-after takes the name of one pass, not '%s'", choices->print_after);
        return false;
    }
    return true;
}

static Status settle(const char *command, const Choices *choices, Request *request) {
    g_autoptr(GError) error = NULL;
    if (!apply_choices(choices, &request->settings->options, &error))
        return cli_usage_error(command, "%s", error->message);
    if (request->dot && request->arguments.json)
        return cli_usage_error(command, "give either --dot or --json");
    if (choices->no_ptxas && request->arguments.ptxas_options)
        return cli_usage_error(command, "give either --no-ptxas or --ptxas-option");
    request->settings->options.terse = !request->remarks && !request->arguments.json;
    request->settings->kernels = g_strdupv(request->arguments.kernels);
    request->settings->arch = g_strdup(request->arguments.arch);
    for (char **path = request->tuning_paths; path && *path; path++) {
        if (!tuning_read(request->settings->tuning, *path, &error))
            return cli_fail(error);
    }
    for (char **path = choices->profiles; path && *path; path++) {
        if (!settings_read_profile(request->settings, *path, &error))
            return cli_fail(error);
    }
    return STATUS_DONE;
}

Status request_parse(Syntax syntax, int argc, char **argv, Request *request) {
    *request = (Request){.settings = settings_new()};
    Choices choices = {.bisect = -1};
    Entries entries = entries_for(request, &choices);
    syntax.takes |= TAKES_JSON | TAKES_KERNEL | TAKES_PTXAS;
    syntax.entries[1] = syntax.entries[0];
    syntax.entries[0] = entries.list;

    // GLib would read -O0 as two short options.
    g_autofree char **words = g_memdup2(argv, argc * sizeof *argv);
    for (int i = 1; i < argc; i++) {
        if (strcmp(words[i], "-O0") == 0)
            words[i] = "--O0";
    }
    Status status = cli_parse(&syntax, argc, words, &request->arguments)
                        ? settle(syntax.name, &choices, request)
                        : STATUS_USAGE;
    g_strfreev(choices.passes);
    g_strfreev(choices.disabled);
    g_strfreev(choices.profiles);
    g_free(choices.print_after);
    return status;
}

void request_clear(Request *request) {
    arguments_clear(&request->arguments);
    settings_free(request->settings);
    g_strfreev(request->tuning_paths);
}

Status request_run(const Request *request, Job *job) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Ptxas) ptxas =
        request->settings->options.no_ptxas ? NULL : cli_ptxas(&request->arguments, &error);
    if (ptxas)
        ptxas->on_exhaustion = cli_give_up;
    gint64 start = g_get_monotonic_time();
    job->module = error ? NULL : parse_file(request->arguments.files[0], &error);
    if (!job->module)
        return cli_fail(error);
    job->parse_microseconds = g_get_monotonic_time() - start;
    job->rewrite = settings_rewrite(request->settings, job->module, ptxas);
    job->rewrite_microseconds = g_get_monotonic_time() - start - job->parse_microseconds;

    report_messages(request, job);
    if (request->arguments.kernels && job->rewrite->functions->len == 0)
        fprintf(stderr, "%s: warning: no function matches --kernel\n", job->module->path);
    return STATUS_DONE;
}

void job_clear(Job *job) {
    g_clear_pointer(&job->rewrite, rewrite_free);
    g_clear_pointer(&job->module, ir_module_free);
}
