#include "engine/settings.h"

#include "engine/gpus.h"
#include "engine/names.h"

Settings *settings_new(void) {
    Settings *settings = g_new0(Settings, 1);
    settings->options = REWRITE_DEFAULTS;
    settings->tuning = tuning_new();
    settings->profiles = g_ptr_array_new_with_free_func((GDestroyNotify)kernel_profile_free);
    return settings;
}

void settings_free(Settings *settings) {
    if (!settings)
        return;
    g_strfreev(settings->kernels);
    g_free(settings->arch);
    tuning_free(settings->tuning);
    g_ptr_array_unref(settings->profiles);
    g_free(settings);
}

bool settings_read_passes(const char *list, PassSet *set, GError **error) {
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    for (char **name = names; *name; name++) {
        PassSet named = pass_set_named(g_strstrip(*name));
        if (!named) {
            g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                        "no pass is named '%s'; 'ptxopt --list-passes' lists them", *name);
            return false;
        }
        *set |= named;
    }
    return true;
}

bool settings_read_profile(Settings *settings, const char *path, GError **error) {
    GPtrArray *profiles = profile_read(path, error);
    if (profiles)
        g_ptr_array_extend_and_steal(settings->profiles, profiles);
    return profiles;
}

bool settings_check_arch(const char *arch, GError **error) {
    if (!arch || g_regex_match_simple("^sm_[0-9]{2,3}[a-z]?$", arch, G_REGEX_RAW, 0))
        return true;
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                "'%s' is not an architecture such as sm_90", arch);
    return false;
}

// `data` maps each function that is wanted to its measured plan, or to NULL.
static bool is_wanted(const Function *function, void *data) {
    return g_hash_table_contains(data, function);
}

static const Plan *measured_plan(const Function *function, void *data) {
    return g_hash_table_lookup(data, function);
}

static void note_unmatched_files(const Tuning *tuning, const Module *module,
                                 const GPtrArray *wanted, const char *arch, GPtrArray *notices) {
    g_autoptr(GPtrArray) paths = tuning_unmatched_files(tuning, wanted, arch);
    FOR_EACH_IN (char, path, paths)
        g_ptr_array_add(notices, g_strdup_printf("%s: note: the tuning file %s matches no kernel",
                                                 module->path, path));
}

static bool has_stale_profile(const GPtrArray *profiles, const Function *function) {
    FOR_EACH_IN (KernelProfile, profile, profiles)
        if (g_str_equal(profile->name, function->name))
            return !profile_find(profiles, function);
    return false;
}

Rewrite *settings_rewrite(const Settings *settings, const Module *module, const Ptxas *ptxas) {
    const char *arch = ptxas && ptxas->arch ? ptxas->arch : settings->arch;
    g_autoptr(GHashTable) plans = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    g_autoptr(GPtrArray) notices = g_ptr_array_new();
    FOR_EACH_IN (char, warning, tuning_warnings(settings->tuning))
        g_ptr_array_add(notices, g_strdup(warning));
    FOR_EACH_IN (Function, function, module->functions) {
        if (!name_matches(settings->kernels, function->name))
            continue;
        g_ptr_array_add(wanted, function);
        g_autofree char *notice = NULL;
        const Plan *plan = settings->options.passes
                               ? tuning_plan_for(settings->tuning, function, arch, &notice)
                               : NULL;
        g_hash_table_insert(plans, function, (Plan *)plan);
        if (notice)
            g_ptr_array_add(notices, g_strdup_printf("%s: note: %s", module->path, notice));
        if (has_stale_profile(settings->profiles, function))
            g_ptr_array_add(
                notices, g_strdup_printf("%s: note: the profile of %s is stale: the code differs",
                                         module->path, function->name));
    }

    RewriteOptions options = settings->options;
    options.ptxas = ptxas;
    options.sm = arch ? gpus_number(arch) : 0;
    options.profiles = settings->profiles;
    options.wanted = is_wanted;
    options.plan_for = measured_plan;
    options.data = plans;
    Rewrite *rewrite = rewrite_module(module, &options);
    g_ptr_array_extend(rewrite->warnings, notices, NULL, NULL);
    if (!options.terse)
        note_unmatched_files(settings->tuning, module, wanted, arch, rewrite->notices);
    return rewrite;
}
