// libptxopt.
#include <ptxopt.h>
#include <string.h>

#include "config.h"
#include "engine/messages.h"
#include "engine/settings.h"
#include "parser/parse.h"

struct PtxoptOptions {
    Settings *settings;
    Ptxas *ptxas; // NULL if there is none
    char **ptxas_options;
    PassSet chosen, disabled;
    GError *error;
};

struct PtxoptResult {
    GString *ptx;
    GString *log;
};

const char *ptxopt_version(void) {
    return PACKAGE_VERSION;
}

PtxoptOptions *ptxopt_options_new(void) {
    PtxoptOptions *options = g_new0(PtxoptOptions, 1);
    options->settings = settings_new();
    options->settings->options.terse = true;
    options->ptxas = ptxas_find(NULL, NULL);
    return options;
}

void ptxopt_options_free(PtxoptOptions *options) {
    if (!options)
        return;
    settings_free(options->settings);
    ptxas_free(options->ptxas);
    g_strfreev(options->ptxas_options);
    g_clear_error(&options->error);
    g_free(options);
}

static void append(char ***list, const char *text) {
    unsigned count = *list ? g_strv_length(*list) : 0;
    *list = g_renew(char *, *list, count + 2);
    (*list)[count] = g_strdup(text);
    (*list)[count + 1] = NULL;
}

static void choose_ptxas(PtxoptOptions *options, const char *path) {
    Ptxas *ptxas = ptxas_find(path, &options->error);
    if (ptxas) {
        ptxas_free(options->ptxas);
        options->ptxas = ptxas;
    }
}

static void choose_arch(PtxoptOptions *options, const char *arch) {
    if (settings_check_arch(arch, &options->error)) {
        g_free(options->settings->arch);
        options->settings->arch = g_strdup(arch);
    }
}

// These two return whether they know `name`.
static bool set_value(PtxoptOptions *options, const char *name, const char *value) {
    if (strcmp(name, "arch") == 0)
        choose_arch(options, value);
    else if (strcmp(name, "ptxas") == 0)
        choose_ptxas(options, value);
    else if (strcmp(name, "ptxas-option") == 0)
        append(&options->ptxas_options, value);
    else if (strcmp(name, "passes") == 0)
        settings_read_passes(value, &options->chosen, &options->error);
    else if (strcmp(name, "disable") == 0)
        settings_read_passes(value, &options->disabled, &options->error);
    else if (strcmp(name, "kernel") == 0)
        append(&options->settings->kernels, value);
    else if (strcmp(name, "tuning") == 0)
        tuning_read(options->settings->tuning, value, &options->error);
    else if (strcmp(name, "profile") == 0)
        settings_read_profile(options->settings, value, &options->error);
    else
        return false;
    return true;
}

static bool set_flag(PtxoptOptions *options, const char *name) {
    if (strcmp(name, "no-ptxas") == 0)
        options->settings->options.no_ptxas = true;
    else if (strcmp(name, "no-jit") == 0)
        options->settings->options.no_jit = true;
    else if (strcmp(name, "asks-occupancy") == 0)
        options->settings->options.asks_occupancy = true;
    else if (strcmp(name, "force") == 0)
        options->settings->options.force = true;
    else if (strcmp(name, "remarks") == 0)
        options->settings->options.terse = false;
    else
        return false;
    return true;
}

const char *ptxopt_options_set(PtxoptOptions *options, const char *name, const char *value) {
    g_clear_error(&options->error);
    if (!(value ? set_value(options, name, value) : set_flag(options, name)))
        g_set_error(&options->error, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION,
                    "there is no option '%s' %s a value", name, value ? "with" : "without");
    options->settings->options.passes =
        (options->chosen ? options->chosen : ALL_PASSES) & ~options->disabled;
    return options->error ? options->error->message : NULL;
}

static void rewrite_into(PtxoptResult *result, const Module *module, const PtxoptOptions *options) {
    g_autoptr(Ptxas) ptxas = options->ptxas
                                 ? ptxas_with_options(options->ptxas->path, options->settings->arch,
                                                      options->ptxas_options)
                                 : NULL;
    g_autoptr(Rewrite) rewrite = settings_rewrite(options->settings, module, ptxas);
    result->ptx = g_string_new_len(rewrite->text->str, (gssize)rewrite->text->len);
    messages_add_lines(result->log, rewrite->warnings);
    messages_add_lines(result->log, rewrite->notices);
    if (!options->settings->options.terse)
        messages_add_remarks(result->log, module, rewrite);
}

PtxoptResult *ptxopt_rewrite(const char *ptx, size_t length, const char *name,
                             const PtxoptOptions *options) {
    PtxoptResult *result = g_new0(PtxoptResult, 1);
    result->log = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(Module) module =
        parse_text(name ? name : "<ptx>", ptx ? ptx : "", ptx ? length : 0, &error);
    if (!module) {
        g_string_append_printf(result->log, "%s\n", g_strchomp(error->message));
        return result;
    }
    PtxoptOptions *defaults = options ? NULL : ptxopt_options_new();
    rewrite_into(result, module, options ? options : defaults);
    ptxopt_options_free(defaults);
    return result;
}

void ptxopt_result_free(PtxoptResult *result) {
    if (!result)
        return;
    if (result->ptx)
        g_string_free(result->ptx, true);
    g_string_free(result->log, true);
    g_free(result);
}

const char *ptxopt_result_ptx(const PtxoptResult *result, size_t *length) {
    if (length)
        *length = result->ptx ? result->ptx->len : 0;
    return result->ptx ? result->ptx->str : NULL;
}

const char *ptxopt_result_log(const PtxoptResult *result) {
    return result->log->str;
}
