#include "tests/generator/grammar.h"

#include <stdlib.h>

static void rule_free(void *data) {
    Rule *rule = data;
    g_free(rule->name);
    g_strfreev(rule->parameters);
    g_free(rule->conditions);
    g_ptr_array_unref(rule->lines);
    g_free(rule);
}

static Rule *add_rule(Grammar *grammar, const GRegex *heading, const char *line) {
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(heading, line, 0, &match))
        g_error("not the heading of a rule: %s", line);
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    Rule *rule = g_new(Rule, 1);
    *rule = (Rule){
        .name = g_strdup(parts[1]),
        .parameters = g_strsplit(*parts[2] ? parts[2] + 2 : "", " $", -1),
        .weight = *parts[3] ? (unsigned)strtoul(parts[3], NULL, 10) : 1,
        .conditions = g_strdup(parts[4]),
        .index = grammar->rules->len,
        .lines = g_ptr_array_new_with_free_func(g_free),
    };
    if (*parts[5])
        g_ptr_array_add(rule->lines, g_strdup(parts[5]));
    g_ptr_array_add(grammar->rules, rule);
    if (!g_hash_table_contains(grammar->alternatives, rule->name))
        g_hash_table_insert(grammar->alternatives, rule->name, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(grammar->alternatives, rule->name), rule);
    return rule;
}

static void load_file(Grammar *grammar, const GRegex *heading, const char *path) {
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(path, &text, NULL, &error))
        g_error("%s", error->message);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    Rule *rule = NULL;
    for (char **line = lines; *line; line++) {
        bool is_indented = **line == ' ';
        g_strstrip(*line);
        if (!**line || **line == '#')
            continue;
        if (is_indented && rule)
            g_ptr_array_add(rule->lines, g_strdup(*line));
        else
            rule = add_rule(grammar, heading, *line);
    }
}

Grammar *grammar_load(const char *folder, const char *const *names) {
    Grammar *grammar = g_new(Grammar, 1);
    grammar->rules = g_ptr_array_new_with_free_func(rule_free);
    grammar->alternatives =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GRegex) heading =
        g_regex_new("^(\\w+)((?: \\$\\w+)*)(?: \\*(\\d+))?(?: if ([^:]+))?: ?(.*)$", 0, 0, NULL);
    for (; *names; names++) {
        g_autofree char *path = g_build_filename(folder, *names, NULL);
        load_file(grammar, heading, path);
    }
    return grammar;
}

void grammar_free(Grammar *grammar) {
    g_hash_table_unref(grammar->alternatives);
    g_ptr_array_unref(grammar->rules);
    g_free(grammar);
}
