// Command lines, and the messages that end a command.
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "engine/settings.h"

#define ERROR_PREFIX "ptxopt: error: "

static void print_error(const char *format, va_list arguments) G_GNUC_PRINTF(1, 0);
static void print_error(const char *format, va_list arguments) {
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    fprintf(stderr, ERROR_PREFIX "%s\n", message);
}

Status cli_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_error(format, arguments);
    va_end(arguments);
    return STATUS_FAILED;
}

Status cli_usage_error(const char *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_error(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try 'ptxopt %s%s--help'.\n", command ? command : "", command ? " " : "");
    return STATUS_USAGE;
}

Status cli_fail(const GError *error) {
    if (!strstr(error->message, "error: "))
        return cli_error("%s", error->message);
    fprintf(stderr, "%s%s", error->message, g_str_has_suffix(error->message, "\n") ? "" : "\n");
    return STATUS_FAILED;
}

void cli_give_up(const char *message) {
    fprintf(stderr, ERROR_PREFIX "%s\n", message);
    _exit(STATUS_FAILED);
}

enum { SHARED_COUNT = 6 };
typedef struct {
    struct {
        Takes group;
        GOptionEntry entry;
    } list[SHARED_COUNT];
} SharedOptions;

// Text is taken as G_OPTION_ARG_FILENAME, which leaves its bytes alone in any locale.
static SharedOptions shared_options(Arguments *to) {
    return (SharedOptions){{
        {TAKES_OUTPUT,
         {"output", 'o', 0, G_OPTION_ARG_FILENAME, &to->output, "Write the result here", "PATH"}},
        {TAKES_KERNEL,
         {"kernel", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &to->kernels,
          "Only these functions, by mangled or demangled name; may be repeated", "GLOB"}},
        {TAKES_JSON, {"json", 0, 0, G_OPTION_ARG_NONE, &to->json, "Report in JSON", NULL}},
        {TAKES_PTXAS,
         {"arch", 0, 0, G_OPTION_ARG_FILENAME, &to->arch,
          "The GPU that the code is for, such as sm_90", "ARCH"}},
        {TAKES_PTXAS,
         {"ptxas", 0, 0, G_OPTION_ARG_FILENAME, &to->ptxas, "The ptxas to use", "PATH"}},
        {TAKES_PTXAS,
         {"ptxas-option", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &to->ptxas_options,
          "An option that your build gives to ptxas; may be repeated", "OPTION"}},
    }};
}

static void add_shared_options(GOptionContext *context, unsigned takes, Arguments *to) {
    SharedOptions shared = shared_options(to);
    for (size_t i = 0; i < SHARED_COUNT; i++) {
        const GOptionEntry entries[] = {shared.list[i].entry, G_OPTION_ENTRY_NULL};
        if (takes & shared.list[i].group)
            g_option_context_add_main_entries(context, entries, NULL);
    }
}

static bool wants_value(const GOptionEntry *entry, const char *option) {
    bool is_long = g_str_has_prefix(option, "--") && strcmp(option + 2, entry->long_name) == 0;
    bool is_short = entry->short_name && option[1] == entry->short_name && !option[2];
    return entry->arg != G_OPTION_ARG_NONE && (is_long || is_short);
}

bool cli_option_takes_value(const GOptionEntry *entries, const char *option) {
    Arguments unused;
    SharedOptions shared = shared_options(&unused);
    bool found = false;
    for (size_t i = 0; i < SHARED_COUNT; i++)
        found |= wants_value(&shared.list[i].entry, option);
    for (; entries->long_name; entries++)
        found |= wants_value(entries, option);
    return found;
}

static GOptionContext *context_for(const Syntax *syntax, Arguments *arguments) {
    g_autofree char *name =
        syntax->name ? g_strconcat("ptxopt ", syntax->name, NULL) : g_strdup("ptxopt");
    g_set_prgname(name);
    GOptionContext *context = g_option_context_new(syntax->usage);
    g_option_context_set_summary(context, syntax->summary);
    g_option_context_set_description(context, syntax->examples);
    add_shared_options(context, syntax->takes, arguments);
    for (size_t i = 0; i < G_N_ELEMENTS(syntax->entries); i++) {
        if (syntax->entries[i])
            g_option_context_add_main_entries(context, syntax->entries[i], NULL);
    }
    return context;
}

static char **copy_words(char **words, int count) {
    char **copy = g_new0(char *, count + 1);
    for (int i = 0; i < count; i++)
        copy[i] = g_strdup(words[i]);
    return copy;
}

static bool is_complete(const Syntax *syntax, const Arguments *arguments) {
    unsigned count = g_strv_length(arguments->files);
    bool too_few = count < syntax->file_count && !(syntax->takes & TAKES_FEWER_FILES);
    g_autoptr(GError) error = NULL;
    if (count > syntax->file_count)
        cli_usage_error(syntax->name, "unexpected argument '%s'",
                        arguments->files[syntax->file_count]);
    else if (too_few && syntax->file_count == 1)
        cli_usage_error(syntax->name, "no input file");
    else if (too_few)
        cli_usage_error(syntax->name, "%u input files are needed", syntax->file_count);
    else if (arguments->program && !arguments->program[0])
        cli_usage_error(syntax->name, "no program follows '--'");
    else if (!settings_check_arch(arguments->arch, &error))
        cli_usage_error(syntax->name, "%s", error->message);
    else
        return true;
    return false;
}

bool cli_parse(const Syntax *syntax, int argc, char **argv, Arguments *arguments) {
    *arguments = (Arguments){0};
    int own = 1;
    while (own < argc && strcmp(argv[own], "--") != 0)
        own++;
    g_auto(GStrv) words = copy_words(argv, own);
    g_autoptr(GOptionContext) context = context_for(syntax, arguments);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &words, &error)) {
        cli_usage_error(syntax->name, "%c%s", g_ascii_tolower(*error->message), error->message + 1);
        return false;
    }

    g_autoptr(GStrvBuilder) files = g_strv_builder_new();
    g_strv_builder_addv(files, (const char **)words + 1);
    if (own < argc && (syntax->takes & TAKES_PROGRAM))
        arguments->program = copy_words(argv + own + 1, argc - own - 1);
    for (int i = own + 1; i < argc && !arguments->program; i++)
        g_strv_builder_add(files, argv[i]);
    arguments->files = g_strv_builder_end(files);
    return is_complete(syntax, arguments);
}

void arguments_clear(Arguments *arguments) {
    g_strfreev(arguments->files);
    g_strfreev(arguments->program);
    g_free(arguments->output);
    g_strfreev(arguments->kernels);
    g_free(arguments->arch);
    g_free(arguments->ptxas);
    g_strfreev(arguments->ptxas_options);
    *arguments = (Arguments){0};
}

Ptxas *cli_ptxas(const Arguments *arguments, GError **error) {
    g_autoptr(Ptxas) found = ptxas_find(arguments->ptxas, error);
    return found ? ptxas_with_options(found->path, arguments->arch, arguments->ptxas_options)
                 : NULL;
}
