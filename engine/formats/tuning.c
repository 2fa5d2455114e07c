#include "engine/formats/tuning.h"

#include <string.h>

#include "engine/fingerprint.h"
#include "engine/formats/pack.h"
#include "engine/formats/tuning_versions.h"

static const StoredFormat format = {"tuning", 2, "kernels"};

typedef struct {
    json_t *json; // as it is written; holds the three strings
    const char *name, *arch, *code;
    Plan *plan;
    char *unknown;    // what the plan asks for that this version lacks; may be NULL
    const char *path; // of the file that it is from; NULL if it was recorded
    GSList *files;    // the paths of all that have an entry with this key
} Entry;

struct Tuning {
    GTree *entries; // Entry, by name, architecture and code
    GPtrArray *paths;
    GPtrArray *warnings;
    json_t *top_level; // kept for the sake of keys that the user added
};

static void entry_free(void *data) {
    Entry *entry = data;
    json_decref(entry->json);
    plan_free(entry->plan);
    g_free(entry->unknown);
    g_slist_free(entry->files);
    g_free(entry);
}

static int entry_order(const void *left, const void *right, void *data G_GNUC_UNUSED) {
    const Entry *a = left;
    const Entry *b = right;
    int order = strcmp(a->name, b->name);
    order = order ? order : strcmp(a->arch, b->arch);
    return order ? order : strcmp(a->code, b->code);
}

Tuning *tuning_new(void) {
    Tuning *tuning = g_new0(Tuning, 1);
    tuning->entries = g_tree_new_full(entry_order, NULL, entry_free, NULL);
    tuning->paths = g_ptr_array_new_with_free_func(g_free);
    tuning->warnings = g_ptr_array_new_with_free_func(g_free);
    tuning->top_level = json_object();
    return tuning;
}

void tuning_free(Tuning *tuning) {
    if (!tuning)
        return;
    g_tree_unref(tuning->entries);
    g_ptr_array_unref(tuning->paths);
    g_ptr_array_unref(tuning->warnings);
    json_decref(tuning->top_level);
    g_free(tuning);
}

static json_t *step_to_json(const Step *step) {
    json_t *json = json_pack("{ss}", "pass", step->pass->name);
    if (step->version)
        json_object_set_new(json, "version", json_integer(step->version));
    if (step->site != EVERY_SITE)
        json_object_set_new(json, "site", json_integer(step->site));
    if (step->skip)
        json_object_set_new(json, "skip", json_true());
    for (unsigned i = 0; i < pass_parameter_count(step->pass); i++)
        if (!step_omits(step, i))
            json_object_set_new(json, step->pass->parameters[i].name,
                                json_integer(step->arguments[i]));
    return json;
}

// A well-formed step that this version cannot follow makes the entry stale, not the file wrong.
static bool read_step(json_t *json, Entry *entry, GError **error) {
    const char *name = NULL;
    json_int_t site = EVERY_SITE, version = 0;
    int skip = false;
    if (!stored_unpack(json, error, "{ss s?I s?I s?b}", "pass", &name, "version", &version, "site",
                       &site, "skip", &skip))
        return false;
    if (site < 0 || site > EVERY_SITE)
        return stored_fail(error, "site %" JSON_INTEGER_FORMAT " is out of range", site);
    if (version < 0 || version > entry->plan->versions->len)
        return stored_fail(error,
                           "a step is for version %" JSON_INTEGER_FORMAT
                           ", which is not among the \"versions\"",
                           version);
    Step step = {.pass = pass_named(name),
                 .site = (uint32_t)site,
                 .skip = skip,
                 .version = (unsigned)version};
    for (unsigned i = 0; step.pass && i < pass_parameter_count(step.pass); i++) {
        const Parameter *parameter = &step.pass->parameters[i];
        step.arguments[i] = parameter->choices[0];
        if (!stored_unpack(json, error, "{s?i}", parameter->name, &step.arguments[i]))
            return false;
        if (!step.skip && step_omits(&step, i))
            json_object_del(json, parameter->name);
    }
    g_autoptr(json_t) understood = step.pass ? step_to_json(&step) : NULL;
    if (json_is_false(json_object_get(json, "skip")))
        json_object_del(json, "skip");
    if (understood && step_is_valid(&step) && json_equal(json, understood))
        plan_add(entry->plan, step);
    else if (!entry->unknown)
        entry->unknown = json_dumps(json, 0);
    return true;
}

static void list_unknown_step_keys(json_t *step, size_t index, GPtrArray *to) {
    const char *name = unpack_text(step, "pass");
    const Pass *pass = name ? pass_named(name) : NULL;
    g_autofree char *place = g_strdup_printf("plan[%zu]: ", index);
    if (name && !pass) {
        g_ptr_array_add(to, g_strdup_printf("%sunknown pass \"%s\"", place, name));
        return;
    }
    g_autoptr(GStrvBuilder) keys = g_strv_builder_new();
    g_strv_builder_add_many(keys, "pass", "version", "site", "skip", NULL);
    for (unsigned i = 0; pass && i < pass_parameter_count(pass); i++)
        g_strv_builder_add(keys, pass->parameters[i].name);
    g_auto(GStrv) known = g_strv_builder_end(keys);
    stored_list_unknown_keys(step, (const char *const *)known, place, to);
}

static GPtrArray *unknown_keys_of(json_t *entry) {
    static const char *const known[] = {
        "name", "code", "arch", "device", "speedup", "occupancy_is_free", "versions", "plan", NULL};
    GPtrArray *keys = g_ptr_array_new_with_free_func(g_free);
    stored_list_unknown_keys(entry, known, "", keys);
    json_t *steps = json_object_get(entry, "plan");
    for (size_t i = 0; i < json_array_size(steps); i++)
        list_unknown_step_keys(json_array_get(steps, i), i, keys);
    return keys;
}

// `path` is one of tuning->paths, or NULL.
static bool add_entry(Tuning *tuning, json_t *json, const char *path, GError **error) {
    Entry *entry = g_new0(Entry, 1);
    entry->json = json_incref(json);
    entry->plan = plan_new(ELSEWHERE_NOTHING);
    json_t *steps = NULL;
    int is_free = false;
    bool valid =
        stored_unpack(json, error, "{ss ss ss s?b so}", "name", &entry->name, "arch", &entry->arch,
                      "code", &entry->code, "occupancy_is_free", &is_free, "plan", &steps) &&
        (json_is_array(steps) || stored_fail(error, "\"plan\" must be an array"));
    entry->plan->occupancy_is_free = is_free;
    json_t *versions = json_object_get(json, "versions");
    valid =
        valid && (!versions || tuning_versions_read(versions, entry->plan, &entry->unknown, error));
    for (size_t i = 0; valid && i < json_array_size(steps); i++)
        valid = read_step(json_array_get(steps, i), entry, error);
    if (!valid) {
        entry_free(entry);
        return false;
    }
    Entry *replaced = g_tree_lookup(tuning->entries, entry);
    entry->path = path;
    entry->files =
        g_slist_prepend(replaced ? g_steal_pointer(&replaced->files) : NULL, (char *)path);
    g_tree_replace(tuning->entries, entry, entry);
    return true;
}

static bool read_entry(Tuning *tuning, json_t *json, const char *path, size_t index,
                       GError **error) {
    g_autoptr(GPtrArray) unknown_keys = unknown_keys_of(json);
    if (!add_entry(tuning, json, path, error)) {
        stored_add_to_error(unknown_keys, error);
        stored_locate_error(&format, path, index, error);
        return false;
    }
    const char *name = unpack_text(json, "name");
    FOR_EACH_IN (char, key, unknown_keys)
        g_ptr_array_add(tuning->warnings, g_strdup_printf("%s: warning: %s[%zu] (%s): %s", path,
                                                          format.list, index, name, key));
    return true;
}

bool tuning_read(Tuning *tuning, const char *path, GError **error) {
    g_autoptr(json_t) document = stored_read(&format, path, error);
    if (!document)
        return false;
    char *kept_path = g_strdup(path);
    g_ptr_array_add(tuning->paths, kept_path);
    g_autofree char *place = g_strconcat(path, ": warning: ", NULL);
    stored_list_unknown_top_keys(&format, document, place, tuning->warnings);
    json_object_update(tuning->top_level, document);
    json_t *list = json_object_get(document, format.list);
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!read_entry(tuning, json_array_get(list, i), kept_path, i, error))
            return false;
    }
    return true;
}

const GPtrArray *tuning_warnings(const Tuning *tuning) {
    return tuning->warnings;
}

// sm_90a is the same GPU as sm_90.
static char *plain_arch(const Function *function, const char *arch) {
    arch = arch ? arch : function->module->target;
    return g_strndup(arch, strspn(arch, "sm_0123456789"));
}

static const Entry *entry_at(GTreeNode *node, const char *name) {
    const Entry *entry = node ? g_tree_node_value(node) : NULL;
    return entry && strcmp(entry->name, name) == 0 ? entry : NULL;
}

// Of the entries with the function's name, the one that comes nearest; NULL if there is none.
static const Entry *nearest_entry(const Tuning *tuning, const Function *function, const char *gpu,
                                  bool *same_code) {
    g_autofree char *name = fingerprint_name(function->name);
    GTreeNode *node =
        g_tree_lower_bound(tuning->entries, &(Entry){.name = name, .arch = "", .code = ""});
    if (!entry_at(node, name))
        return NULL;
    g_autofree char *code = fingerprint_function(function);
    const Entry *nearest = NULL;
    int best = -1;
    for (const Entry *entry; (entry = entry_at(node, name)); node = g_tree_node_next(node)) {
        bool has_code = strcmp(entry->code, code) == 0;
        int nearness = 2 * has_code + (strcmp(entry->arch, gpu) == 0);
        if (nearness > best) {
            best = nearness;
            nearest = entry;
            *same_code = has_code;
        }
    }
    return nearest;
}

GPtrArray *tuning_unmatched_files(const Tuning *tuning, const GPtrArray *functions,
                                  const char *arch) {
    GPtrArray *unmatched = g_ptr_array_new();
    g_ptr_array_extend(unmatched, tuning->paths, NULL, NULL);
    for (unsigned i = 0; unmatched->len && i < functions->len; i++) {
        g_autofree char *gpu = plain_arch(functions->pdata[i], arch);
        bool same_code = false;
        const Entry *entry = nearest_entry(tuning, functions->pdata[i], gpu, &same_code);
        if (!same_code || strcmp(entry->arch, gpu) != 0)
            continue;
        for (const GSList *file = entry->files; file; file = file->next)
            g_ptr_array_remove(unmatched, file->data);
    }
    return unmatched;
}

const Plan *tuning_plan_for(const Tuning *tuning, const Function *function, const char *arch,
                            char **notice) {
    *notice = NULL;
    g_autofree char *gpu = plain_arch(function, arch);
    bool same_code = false;
    const Entry *entry = nearest_entry(tuning, function, gpu, &same_code);
    if (!entry)
        return NULL;
    bool same_gpu = strcmp(entry->arch, gpu) == 0;
    if (same_code && same_gpu && !entry->unknown)
        return entry->plan;

    g_autofree char *cause =
        !same_gpu    ? g_strdup_printf("is for %s, not %s", entry->arch, gpu)
        : !same_code ? g_strdup("is stale, or for another kernel of that name: the code differs")
                     : g_strdup_printf("has a step or a fact that this ptxopt does not know, %s",
                                       entry->unknown);
    *notice = g_strdup_printf("the tuning of %s%s%s %s; using the default plan", function->name,
                              entry->path ? " in " : "", entry->path ? entry->path : "", cause);
    return NULL;
}

void tuning_record(Tuning *tuning, const Function *function, const char *arch, const Plan *plan,
                   const char *device, double speedup) {
    g_autofree char *name = fingerprint_name(function->name);
    g_autofree char *gpu = plain_arch(function, arch);
    g_autofree char *code = fingerprint_function(function);
    json_t *steps = json_array();
    for (unsigned i = 0; i < plan->steps->len; i++)
        json_array_append_new(steps, step_to_json(&g_array_index(plan->steps, Step, i)));
    g_autoptr(json_t) json = json_pack(
        "{ss ss ss ss sf so* so* so}", "name", name, "code", code, "arch", gpu, "device", device,
        "speedup", speedup, "occupancy_is_free", plan->occupancy_is_free ? json_true() : NULL,
        "versions", tuning_versions_to_json(plan), "plan", steps);
    add_entry(tuning, json, NULL, NULL);
}

void tuning_update(Tuning *tuning, const Tuning *newer) {
    for (GTreeNode *node = g_tree_node_first(newer->entries); node; node = g_tree_node_next(node))
        add_entry(tuning, ((Entry *)g_tree_node_value(node))->json, NULL, NULL);
}

char *tuning_text(const Tuning *tuning) {
    json_t *list = json_array();
    for (GTreeNode *node = g_tree_node_first(tuning->entries); node; node = g_tree_node_next(node))
        json_array_append(list, ((Entry *)g_tree_node_value(node))->json);
    g_autoptr(json_t) document = stored_document(&format, list);
    json_object_update_missing(document, tuning->top_level);
    return stored_text(document);
}
