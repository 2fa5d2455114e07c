// Gathers what is known of each function: its costs, its remarks ranked, and its branches.
#include "cli/explain/explain.h"
#include "cli/explain/study.h"
#include "engine/formats/stored.h"

static void add_to(json_t *object, const char *key, json_int_t amount) {
    json_object_set_new(object, key, json_integer(number_of(object, key) + amount));
}

// Unrolling repeats one source line's facts. `groups` holds the first object of each kind, in
// order, with a "count" of its copies. Objects that differ only in `details` are of one kind.
static json_t *join_group(json_t *groups, json_t *object, const char *const *details) {
    g_autoptr(json_t) kind = json_copy(object);
    for (; *details; details++)
        json_object_del(kind, *details);
    g_autofree char *key = json_dumps(kind, JSON_COMPACT);
    json_t *group = json_object_get(groups, key);
    if (!group)
        json_object_set_new(groups, key, group = json_copy(object));
    add_to(group, "count", 1);
    return group;
}

static double gain_of(const json_t *finding) {
    return real_of(finding, "gain");
}

static bool never_ran(const json_t *finding) {
    const json_t *warps = json_object_get(finding, "warps");
    return warps && json_integer_value(warps) == 0;
}

static int by_importance(const void *first, const void *second) {
    const json_t *a = *(json_t *const *)first;
    const json_t *b = *(json_t *const *)second;
    if (never_ran(a) != never_ran(b))
        return never_ran(a) ? 1 : -1;
    if (gain_of(a) != gain_of(b))
        return gain_of(a) < gain_of(b) ? 1 : -1;
    return (int)(number_of(b, "count") - number_of(a, "count"));
}

// What warps reached most often, or else what lies deepest in loops.
static int by_heat(const void *first, const void *second) {
    const json_t *a = *(json_t *const *)first;
    const json_t *b = *(json_t *const *)second;
    const char *key = number_of(a, "warps") != number_of(b, "warps") ? "warps" : "loop_depth";
    return (number_of(a, key) < number_of(b, key)) - (number_of(a, key) > number_of(b, key));
}

json_t *sorted_members(json_t *object, GCompareFunc order) {
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value)
        g_ptr_array_add(sorted, value);
    g_ptr_array_sort(sorted, order);
    json_t *list = json_array();
    FOR_EACH_IN (json_t, member, sorted)
        json_array_append(list, member);
    return list;
}

static json_t *findings_of(json_t *remarks, const KernelProfile *profile) {
    g_autoptr(json_t) groups = json_object();
    size_t index = 0;
    json_t *remark = NULL;
    json_array_foreach (remarks, index, remark) {
        json_t *group =
            join_group(groups, remark, (const char *[]){"gain", "site", "column", NULL});
        if (number_of(group, "count") > 1)
            json_object_set_new(group, "gain", json_real(gain_of(group) + gain_of(remark)));
        const json_t *site = json_object_get(remark, "site");
        if (profile && site)
            add_to(group, "warps",
                   (json_int_t)kernel_profile_warps(profile, (uint32_t)json_integer_value(site)));
    }
    return sorted_members(groups, by_importance);
}

static char *describe_cause(const Instr *cause) {
    for (unsigned i = 0; i < cause->operand_count; i++) {
        if (cause->operands[i].kind == OPERAND_NAME)
            return g_strdup_printf("it depends on %s, read", cause->operands[i].text);
    }
    if (cause->effects & EFFECT_TERMINATES)
        return g_strdup("it depends on which way each lane went");
    return g_strdup_printf("it depends on the result of %s", cause->mnemonic->text);
}

// NULL if lanes may really part.
static const char *why_uniform(Analyses *analyses, const Node *node) {
    if (uniform_by_contract(analyses_cfg(analyses), node))
        return "it leads to an instruction that only whole warps may run";
    if (uniform_branch(analyses_uniformity(analyses, ACROSS_BLOCK), node))
        return "its condition is the same for the whole block";
    if (uniform_branch(analyses_uniformity(analyses, ACROSS_WARP), node))
        return "its condition is the same in all lanes";
    return NULL;
}

static json_t *describe_branch(Analyses *analyses, const LineIndex *lines, const Node *node) {
    const Instr *branch = ir_terminator(node->block);
    const char *why = why_uniform(analyses, node);
    json_t *object = report_json_at(
        json_pack("{sb si}", "uniform", why != NULL, "loop_depth", cfg_loop_depth(node)),
        source_position(lines, branch->location, branch->offset));
    const Uniformity *usual = analyses_uniformity(analyses, ACROSS_USUAL_WARP);
    if (!why && uniform_branch(usual, node))
        why = "only if blockDim.x is not a multiple of 32";
    const Instr *cause = NULL;
    FOR_EACH_READ (operand, branch) {
        if (!why && !cause)
            cause = uniformity_cause(usual, operand);
    }
    g_autofree char *words = cause ? describe_cause(cause) : g_strdup(why);
    json_object_set_new(
        object, "why",
        cli_json_text(words ? words : "it depends on an argument or an unset register"));
    if (cause)
        json_object_set_new(
            object, "origin",
            report_json_at(json_object(), source_position(lines, cause->location, cause->offset)));
    return object;
}

static json_t *branches_of(Analyses *analyses, const LineIndex *lines,
                           const KernelProfile *profile) {
    g_autoptr(json_t) groups = json_object();
    FOR_EACH_BLOCK (block, analyses->function) {
        const Instr *branch = ir_terminator(block);
        if (!branch || (!ir_is_guarded(branch) && !block->table))
            continue;
        const Node *node = cfg_node(analyses_cfg(analyses), block);
        if (!node)
            continue;
        g_autoptr(json_t) facts = describe_branch(analyses, lines, node);
        json_t *group = join_group(groups, facts,
                                   (const char *[]){"why", "origin", "column", "loop_depth", NULL});
        json_int_t depth = MAX(number_of(group, "loop_depth"), cfg_loop_depth(node));
        // A copy with a definite cause speaks for the line.
        if (!json_object_get(group, "origin") && json_object_get(facts, "origin"))
            json_object_update(group, facts);
        json_object_set_new(group, "loop_depth", json_integer(depth));
        const BranchCount *count =
            profile ? branch_count_at(profile->branches, branch->ordinal) : NULL;
        if (count) {
            uint64_t warps = count->skipped + count->entered + count->diverged;
            add_to(group, "skipped", (json_int_t)count->skipped);
            add_to(group, "entered", (json_int_t)count->entered);
            add_to(group, "diverged", (json_int_t)count->diverged);
            add_to(group, "warps", (json_int_t)warps);
        }
    }
    return sorted_members(groups, by_heat);
}

void explain_add_facts(json_t *document, const Job *job, const GPtrArray *profiles,
                       const Observation *seen) {
    g_autoptr(LineIndex) lines = line_index_new(job->module);
    size_t index = 0;
    FOR_EACH_REPORT (report, job->rewrite) {
        const Function *function = report->outcome->original;
        json_t *object = json_array_get(json_object_get(document, "functions"), index++);
        const KernelProfile *profile = profile_find(profiles, function);
        if (profiles->len)
            json_object_set_new(object, "profiled", json_boolean(profile));
        json_object_set_new(object, "findings",
                            findings_of(json_object_get(object, "remarks"), profile));
        g_autoptr(Function) copy = ir_function_copy(function);
        g_auto(Analyses) analyses = {.function = copy};
        json_object_set_new(object, "branches", branches_of(&analyses, lines, profile));
        if (function->is_kernel && !job->module->debug)
            study_kernel((Study){.analyses = &analyses,
                                 .sm = job->rewrite->sm,
                                 .resources = report->before,
                                 .profile = seen && seen->profile ? seen->profile : profile,
                                 .seen = seen},
                         lines, object);
    }
    json_object_set_new(document, "has_line_information",
                        json_boolean(g_hash_table_size(job->module->files)));
}
