// Expands the rules of a grammar, and names the registers and labels that they ask for.
#include <stdlib.h>
#include <string.h>

#include "tests/generator/grammar.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

// A fresh name's first letter says what it is.
static const struct {
    char letter;
    const char *prefix, *type;
} kinds[] = {
    {'p', "%p", "pred"}, {'h', "%rs", "b16"}, {'r', "%r", "b32"}, {'d', "%rd", "b64"},
    {'f', "%f", "f32"},  {'g', "%fd", "f64"}, {'l', "$L", NULL},
};
enum { KIND_COUNT = G_N_ELEMENTS(kinds), NOT_FRESH = KIND_COUNT, MAX_ALTERNATIVES = 256 };

typedef struct {
    const char *name, *value;
    unsigned kind; // of the register that it holds, to be handed back; or NOT_FRESH
} Binding;

typedef struct {
    const Grammar *grammar;
    GRand *random;
    GStringChunk *strings;
    guint8 *emphasis; // by rule: this kernel's factor on its weight
    GArray *bindings; // Binding
    GArray *offers;   // Binding: further alternatives of the rule `name`
    unsigned frame;   // the first binding of the present rule
    GHashTable *kept; // registers that outlive their rule, and rules that `need` has expanded
    GPtrArray *spare[KIND_COUNT];
    unsigned counts[KIND_COUNT];
    GString *setup, *later;
    long instructions;
} Expansion;

// A piece of a rule's text.
typedef struct {
    const char *begin, *end;
} Slice;

static Slice slice_of(const char *text) {
    return (Slice){text, text + strlen(text)};
}

static const char *keep(Expansion *expansion, Slice slice) {
    return g_string_chunk_insert_len(expansion->strings, slice.begin, slice.end - slice.begin);
}

static const char *keep_number(Expansion *expansion, const char *prefix, long number) {
    char text[32];
    g_snprintf(text, sizeof text, "%s%ld", prefix, number);
    return keep(expansion, slice_of(text));
}

static bool is_named(const char *name, Slice slice) {
    size_t length = (size_t)(slice.end - slice.begin);
    return name[0] == slice.begin[0] && !strncmp(name, slice.begin, length) && !name[length];
}

static unsigned below(Expansion *expansion, unsigned limit) {
    return (unsigned)g_rand_int_range(expansion->random, 0, (int)limit);
}

// A capitalised name is visible in the rules that its owner expands.
static Binding *find_binding(const Expansion *expansion, Slice name) {
    unsigned floor = g_ascii_isupper(*name.begin) ? 0 : expansion->frame;
    for (unsigned i = expansion->bindings->len; i-- > floor;)
        if (is_named(g_array_index(expansion->bindings, Binding, i).name, name))
            return &g_array_index(expansion->bindings, Binding, i);
    return NULL;
}

static void bind(Expansion *expansion, const char *name, const char *value, unsigned kind) {
    Binding binding = {name, value, kind};
    g_array_append_val(expansion->bindings, binding);
}

static long number_named(Expansion *expansion, Slice name) {
    if (g_ascii_isdigit(*name.begin))
        return strtol(name.begin, NULL, 10);
    if (is_named("Instructions", name))
        return expansion->instructions;
    const Binding *binding = find_binding(expansion, name);
    if (binding)
        return strtol(binding->value, NULL, 10);
    return g_ascii_islower(*name.begin) &&
           g_hash_table_contains(expansion->kept, keep(expansion, name));
}

static void unbind(Expansion *expansion, unsigned count) {
    bool reuses = number_named(expansion, slice_of("Reuse"));
    for (unsigned i = expansion->bindings->len; reuses && i-- > count;) {
        const Binding *binding = &g_array_index(expansion->bindings, Binding, i);
        if (binding->kind != NOT_FRESH && !g_hash_table_contains(expansion->kept, binding->value))
            g_ptr_array_add(expansion->spare[binding->kind], (char *)binding->value);
    }
    g_array_set_size(expansion->bindings, count);
}

static const char *value_named(Expansion *expansion, Slice name) {
    const Binding *binding = find_binding(expansion, name);
    if (binding)
        return binding->value;
    unsigned kind = 0;
    while (kind < KIND_COUNT && kinds[kind].letter != *name.begin)
        kind++;
    if (kind == KIND_COUNT)
        g_error("$%s is not bound", keep(expansion, name));
    GPtrArray *spare = expansion->spare[kind];
    const char *value = spare->len
                            ? g_ptr_array_steal_index(spare, spare->len - 1)
                            : keep_number(expansion, kinds[kind].prefix, expansion->counts[kind]++);
    bind(expansion, keep(expansion, name), value, kinds[kind].type ? kind : NOT_FRESH);
    return value;
}

// "Level<2 Whole=1": all must hold.
static bool holds(Expansion *expansion, const char *conditions) {
    for (const char *at = conditions; *at; at += *at == ' ') {
        Slice left = {at, at + strcspn(at, "<=>")};
        Slice right = {left.end + 1, left.end + strcspn(left.end, " ")};
        long a = number_named(expansion, left), b = number_named(expansion, right);
        if (*left.end != (a < b ? '<' : a > b ? '>' : '='))
            return false;
        at = right.end;
    }
    return true;
}

// The first of `wanted` that is outside angle brackets, or the end.
static const char *find_outside(Slice slice, char wanted) {
    int depth = 0;
    const char *at = slice.begin;
    for (; at < slice.end && (depth || *at != wanted); at++)
        depth += (*at == '<') - (*at == '>');
    return at;
}

static Slice next_word(Slice *rest) {
    Slice word = {rest->begin, find_outside(*rest, ' ')};
    rest->begin = word.end + (word.end < rest->end);
    return word;
}

static void expand(Expansion *expansion, Slice text, GString *out);

static const char *evaluate(Expansion *expansion, Slice text) {
    g_autoptr(GString) value = g_string_new(NULL);
    expand(expansion, text, value);
    return keep(expansion, slice_of(value->str));
}

static const Rule *choose_rule(Expansion *expansion, const char *name) {
    const GPtrArray *rules = g_hash_table_lookup(expansion->grammar->alternatives, name);
    unsigned totals[MAX_ALTERNATIVES], total = 0;
    for (unsigned i = 0; rules && i < rules->len; i++) {
        const Rule *rule = rules->pdata[i];
        if (holds(expansion, rule->conditions))
            total += rule->weight * expansion->emphasis[rule->index];
        totals[i] = total;
    }
    if (!total)
        g_error("no rule %s applies", name);
    unsigned drawn = below(expansion, total), chosen = 0;
    while (chosen + 1 < rules->len && totals[chosen] <= drawn)
        chosen++;
    return rules->pdata[chosen];
}

// Recent offers are likelier, so that values form chains.
static const char *choose_offer(Expansion *expansion, const char *name) {
    for (unsigned i = expansion->offers->len, seen = 0; i-- > 0 && seen < 4;) {
        const Binding *offer = &g_array_index(expansion->offers, Binding, i);
        if (!g_str_equal(offer->name, name))
            continue;
        if (!below(expansion, 4))
            return offer->value;
        seen++;
    }
    return NULL;
}

static void run_lines(Expansion *expansion, char *const *line, char *const *end, GString *out);

static void expand_rule(Expansion *expansion, Slice call, GString *out) {
    const char *name = keep(expansion, next_word(&call));
    const char *offer = choose_offer(expansion, name);
    if (offer) {
        g_string_append(out, offer);
        return;
    }
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    while (call.begin < call.end)
        g_ptr_array_add(arguments, (char *)evaluate(expansion, next_word(&call)));
    const Rule *rule = choose_rule(expansion, name);
    if (g_strv_length(rule->parameters) != arguments->len)
        g_error("%s is given %u arguments", name, arguments->len);

    unsigned caller = expansion->frame;
    size_t start = out->len;
    expansion->frame = expansion->bindings->len;
    for (unsigned i = 0; i < arguments->len; i++)
        bind(expansion, rule->parameters[i], arguments->pdata[i], NOT_FRESH);
    char *const *lines = (char *const *)rule->lines->pdata;
    if (lines)
        run_lines(expansion, lines, lines + rule->lines->len, out);
    if (out->len > start)
        g_string_truncate(out, out->len - 1);
    unbind(expansion, expansion->frame);
    expansion->frame = caller;
}

// What stands between angle brackets: a choice, a range or a rule.
static void expand_bracket(Expansion *expansion, Slice inside, GString *out) {
    unsigned bars = 0;
    for (Slice rest = inside; (rest.begin = find_outside(rest, '|')) < rest.end; rest.begin++)
        bars++;
    if (bars) {
        for (unsigned skipped = below(expansion, bars + 1); skipped; skipped--)
            inside.begin = find_outside(inside, '|') + 1;
        expand(expansion, (Slice){inside.begin, find_outside(inside, '|')}, out);
    } else if (g_ascii_isdigit(*inside.begin)) {
        char *dots = NULL;
        long low = strtol(inside.begin, &dots, 10), high = strtol(dots + 2, NULL, 10);
        g_string_append_printf(out, "%ld", low + below(expansion, (unsigned)(high - low + 1)));
    } else {
        expand_rule(expansion, inside, out);
    }
}

static void expand(Expansion *expansion, Slice text, GString *out) {
    for (const char *at = text.begin; at < text.end;) {
        if (*at == '$') {
            Slice name = {at + 1, at + 1 + strspn(at + 1, LETTERS)};
            g_string_append(out, value_named(expansion, name));
            at = name.end;
        } else if (*at == '<') {
            Slice inside = {at + 1, find_outside((Slice){at + 1, text.end}, '>')};
            expand_bracket(expansion, inside, out);
            at = inside.end + 1;
        } else {
            at += *at == '\\';
            expansion->instructions += *at == ';';
            g_string_append_c(out, *at++);
        }
    }
}

static void expand_once(Expansion *expansion, Slice name) {
    if (!g_hash_table_add(expansion->kept, (char *)keep(expansion, name)))
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    long instructions = expansion->instructions;
    expand_rule(expansion, name, text);
    expansion->instructions = instructions;
    g_string_append_printf(expansion->setup, "%s\n", text->str);
}

static void run_directive(Expansion *expansion, Slice verb, Slice rest) {
    Slice name = next_word(&rest);
    name.begin += *name.begin == '$';
    if (is_named("!need", verb)) {
        expand_once(expansion, name);
        return;
    }
    const char *value = is_named("!bump", verb)
                            ? keep_number(expansion, "", number_named(expansion, name) + 1)
                            : evaluate(expansion, rest);
    if (is_named("!let", verb) || is_named("!bump", verb)) {
        bind(expansion, keep(expansion, name), value, NOT_FRESH);
        return;
    }
    g_hash_table_add(expansion->kept, (char *)value);
    if (is_named("!set", verb)) {
        Binding *binding = find_binding(expansion, name);
        *binding = (Binding){binding->name, value, NOT_FRESH};
    } else if (is_named("!offer", verb)) {
        Binding offer = {keep(expansion, name), value, NOT_FRESH};
        g_array_append_val(expansion->offers, offer);
    } else {
        g_error("no directive is called %s", keep(expansion, verb));
    }
}

static bool opens_block(const char *line) {
    return line[0] == '!' && g_str_has_suffix(line, " {");
}

static void run_block(Expansion *expansion, char *const *line, char *const *end, GString *out) {
    Slice rest = slice_of(*line);
    rest.end -= strlen(" {");
    Slice verb = next_word(&rest);
    if (is_named("!if", verb) || is_named("!maybe", verb)) {
        if (is_named("!if", verb) ? holds(expansion, keep(expansion, rest))
                                  : below(expansion, 100) < number_named(expansion, rest))
            run_lines(expansion, line + 1, end, out);
    } else if (is_named("!later", verb)) {
        g_autoptr(GString) text = g_string_new(NULL);
        run_lines(expansion, line + 1, end, text);
        g_string_append(expansion->later, text->str);
    } else if (is_named("!scope", verb)) {
        unsigned offers = expansion->offers->len;
        run_lines(expansion, line + 1, end, out);
        g_array_set_size(expansion->offers, offers);
    } else if (is_named("!repeat", verb)) {
        long count = strtol(evaluate(expansion, rest), NULL, 10);
        for (long turn = 0; turn < count; turn++) {
            unsigned bound = expansion->bindings->len;
            bind(expansion, "turn", keep_number(expansion, "", turn), NOT_FRESH);
            run_lines(expansion, line + 1, end, out);
            unbind(expansion, bound);
        }
    } else {
        g_error("no block is called %s", keep(expansion, verb));
    }
}

static void run_lines(Expansion *expansion, char *const *line, char *const *end, GString *out) {
    for (; line < end; line++) {
        Slice text = slice_of(*line);
        if (opens_block(*line)) {
            char *const *opening = line;
            for (int depth = 1; depth; depth += opens_block(*line) - g_str_equal(*line, "!}"))
                if (++line == end)
                    g_error("%s is not closed", *opening);
            run_block(expansion, opening, line, out);
        } else if (**line == '!') {
            Slice verb = next_word(&text);
            run_directive(expansion, verb, text);
        } else {
            expand(expansion, text, out);
            g_string_append_c(out, '\n');
        }
    }
}

// Each kernel all but drops some rules and favours others, which reaches more than one mixture.
static guint8 *choose_emphasis(const Grammar *grammar, GRand *random) {
    const guint8 factors[] = {1, 8, 8, 32};
    guint8 *emphasis = g_malloc(grammar->rules->len);
    for (unsigned i = 0; i < grammar->rules->len; i++)
        emphasis[i] = factors[g_rand_int(random) % G_N_ELEMENTS(factors)];
    return emphasis;
}

static char *assemble(const Expansion *expansion, GString *text) {
    g_autoptr(GString) registers = g_string_new(NULL);
    for (unsigned kind = 0; kind < KIND_COUNT; kind++)
        if (kinds[kind].type && expansion->counts[kind])
            g_string_append_printf(registers, ".reg .%s %s<%u>;\n", kinds[kind].type,
                                   kinds[kind].prefix, expansion->counts[kind]);
    g_string_replace(text, "REGISTERS", registers->str, 1);
    g_string_replace(text, "SETUP", expansion->setup->str, 1);
    g_string_replace(text, "LATER", expansion->later->str, 1);
    g_string_replace(text, ";", ";\n", 0);

    GString *tidy = g_string_sized_new(text->len * 2);
    for (char *rest = text->str, *line = NULL; (line = strsep(&rest, "\n"));) {
        if (!*g_strstrip(line))
            continue;
        g_string_append(tidy, strchr(line, ';') ? "\t" : "");
        g_string_append_c(g_string_append(tidy, line), '\n');
    }
    return g_string_free(tidy, false);
}

char *grammar_expand(const Grammar *grammar, GRand *random, const char *start) {
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 14);
    g_autofree guint8 *emphasis = choose_emphasis(grammar, random);
    g_autoptr(GArray) bindings = g_array_new(false, false, sizeof(Binding));
    g_autoptr(GArray) offers = g_array_new(false, false, sizeof(Binding));
    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) setup = g_string_new(NULL);
    g_autoptr(GString) later = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    Expansion expansion = {grammar, random,       strings,        emphasis,      bindings,
                           offers,  .kept = kept, .setup = setup, .later = later};
    for (unsigned kind = 0; kind < KIND_COUNT; kind++)
        expansion.spare[kind] = g_ptr_array_new();
    expand_rule(&expansion, slice_of(start), text);
    for (unsigned kind = 0; kind < KIND_COUNT; kind++)
        g_ptr_array_unref(expansion.spare[kind]);
    return assemble(&expansion, text);
}
