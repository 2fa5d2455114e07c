#include "engine/tuning.h"

#include <string.h>

#include "engine/fingerprint.h"
#include "engine/stored.h"

static const StoredFormat format = {"tuning", 1, "kernels"};

typedef struct {
    json_t *json; // as it is written; holds the three strings
    const char *name, *arch, *code;
    Plan *plan;
    char *unknown; // what the plan asks for that this version lacks; may be NULL
} Entry;

struct Tuning {
    GTree *entries; // Entry, by name, architecture and code
};

static void entry_free(void *data) {
    Entry *entry = data;
    json_decref(entry->json);
    plan_free(entry->plan);
    g_free(entry->unknown);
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
    return tuning;
}

void tuning_free(Tuning *tuning) {
    if (!tuning)
        return;
    g_tree_unref(tuning->entries);
    g_free(tuning);
}

static json_t *step_to_json(const Step *step) {
    json_t *json = json_pack("{ss}", "pass", step->pass->name);
    if (step->site != EVERY_SITE)
        json_object_set_new(json, "site", json_integer(step->site));
    if (step->skip)
        json_object_set_new(json, "skip", json_true());
    for (unsigned i = 0; !step->skip && i < pass_parameter_count(step->pass); i++)
        json_object_set_new(json, step->pass->parameters[i].name, json_integer(step->arguments[i]));
    return json;
}

// A well-formed step that this version cannot follow makes the entry stale, not the file wrong.
static bool read_step(json_t *json, Entry *entry, GError **error) {
    const char *name = NULL;
    json_int_t site = EVERY_SITE;
    int skip = false;
    if (!stored_unpack(json, error, "{ss s?I s?b}", "pass", &name, "site", &site, "skip", &skip))
        return false;
    if (site < 0 || site > EVERY_SITE)
        return stored_fail(error, "site %" JSON_INTEGER_FORMAT " is out of range", site);
    Step step = {.pass = pass_named(name), .site = (uint32_t)site, .skip = skip};
    for (unsigned i = 0; step.pass && i < pass_parameter_count(step.pass); i++) {
        const Parameter *parameter = &step.pass->parameters[i];
        step.arguments[i] = parameter->choices[0];
        if (!stored_unpack(json, error, "{s?i}", parameter->name, &step.arguments[i]))
            return false;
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

static bool add_entry(Tuning *tuning, json_t *json, GError **error) {
    Entry *entry = g_new0(Entry, 1);
    entry->json = json_incref(json);
    entry->plan = plan_new(ELSEWHERE_NOTHING);
    json_t *steps = NULL;
    bool valid = stored_unpack(json, error, "{ss ss ss so}", "name", &entry->name, "arch",
                               &entry->arch, "code", &entry->code, "plan", &steps) &&
                 (json_is_array(steps) || stored_fail(error, "\"plan\" must be an array"));
    for (size_t i = 0; valid && i < json_array_size(steps); i++)
        valid = read_step(json_array_get(steps, i), entry, error);
    if (valid)
        g_tree_replace(tuning->entries, entry, entry);
    else
        entry_free(entry);
    return valid;
}

bool tuning_read(Tuning *tuning, const char *path, GError **error) {
    g_autoptr(json_t) document = stored_read(&format, path, error);
    json_t *list = json_object_get(document, format.list);
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!add_entry(tuning, json_array_get(list, i), error)) {
            stored_locate_error(&format, path, i, error);
            return false;
        }
    }
    return document != NULL;
}

// sm_90a is the same GPU as sm_90.
static char *plain_arch(const Function *function, const char *arch) {
    arch = arch ? arch : function->module->target;
    return g_strndup(arch, strspn(arch, "sm_0123456789"));
}

// The first entry of `name`, for `arch` unless that is empty. May be NULL.
static Entry *first_entry(const Tuning *tuning, const char *name, const char *arch) {
    GTreeNode *node =
        g_tree_lower_bound(tuning->entries, &(Entry){.name = name, .arch = arch, .code = ""});
    Entry *entry = node ? g_tree_node_value(node) : NULL;
    bool fits = entry && strcmp(entry->name, name) == 0 && (!*arch || !strcmp(entry->arch, arch));
    return fits ? entry : NULL;
}

const Plan *tuning_plan_for(const Tuning *tuning, const Function *function, const char *arch,
                            char **notice) {
    *notice = NULL;
    g_autofree char *name = fingerprint_name(function->name);
    const Entry *namesake = first_entry(tuning, name, "");
    if (!namesake)
        return NULL;
    g_autofree char *gpu = plain_arch(function, arch);
    g_autofree char *code = fingerprint_function(function);
    const Entry *entry =
        g_tree_lookup(tuning->entries, &(Entry){.name = name, .arch = gpu, .code = code});
    if (entry && !entry->unknown)
        return entry->plan;

    g_autofree char *cause =
        entry ? g_strdup_printf("has a step that this ptxopt does not know, %s", entry->unknown)
        : first_entry(tuning, name, gpu)
            ? g_strdup("is stale: the code has changed since")
            : g_strdup_printf("is for %s, not %s", namesake->arch, gpu);
    *notice = g_strdup_printf("the tuning of %s %s; using the default plan", function->name, cause);
    return NULL;
}

void tuning_record(Tuning *tuning, const Function *function, const char *arch, const Plan *plan,
                   const char *device, double speedup) {
    g_autofree char *name = fingerprint_name(function->name);
    g_autofree char *gpu = plain_arch(function, arch);
    g_autofree char *code = fingerprint_function(function);
    for (Entry *old; (old = first_entry(tuning, name, gpu));)
        g_tree_remove(tuning->entries, old);

    json_t *steps = json_array();
    for (unsigned i = 0; i < plan->steps->len; i++)
        json_array_append_new(steps, step_to_json(&g_array_index(plan->steps, Step, i)));
    g_autoptr(json_t) json = json_pack("{ss ss ss ss sf so}", "name", name, "code", code, "arch",
                                       gpu, "device", device, "speedup", speedup, "plan", steps);
    add_entry(tuning, json, NULL);
}

char *tuning_text(const Tuning *tuning) {
    json_t *list = json_array();
    for (GTreeNode *node = g_tree_node_first(tuning->entries); node; node = g_tree_node_next(node))
        json_array_append(list, ((Entry *)g_tree_node_value(node))->json);
    g_autoptr(json_t) document = stored_document(&format, list);
    return stored_text(document);
}

static bool differ_in_site_only(const Step *a, const Step *b) {
    return a->pass == b->pass && a->skip == b->skip && a->site != EVERY_SITE &&
           b->site != EVERY_SITE && memcmp(a->arguments, b->arguments, sizeof a->arguments) == 0;
}

char *tuning_describe_plan(const Plan *plan) {
    unsigned length = plan->steps->len;
    GString *text = g_string_new(length ? NULL : "the original");
    for (unsigned i = 0; i < length; i++) {
        const Step *step = &g_array_index(plan->steps, Step, i);
        bool continues = i && differ_in_site_only(step - 1, step);
        if (!continues)
            g_string_append_printf(text, "%s%s%s", i ? " " : "", step->skip ? "no-" : "",
                                   step->pass->name);
        if (step->site != EVERY_SITE)
            g_string_append_printf(text, "%c%u", continues ? ',' : '@', step->site);
        if (step->skip || (i + 1 < length && differ_in_site_only(step, step + 1)))
            continue;
        for (unsigned p = 0, count = pass_parameter_count(step->pass); p < count; p++)
            g_string_append_printf(text, "%c%s=%d%s", p ? ',' : '(', step->pass->parameters[p].name,
                                   step->arguments[p], p + 1 == count ? ")" : "");
    }
    return g_string_free(text, false);
}
