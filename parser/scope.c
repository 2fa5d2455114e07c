#include "parser/scope.h"

#include "ir/arena.h"

#include <stdlib.h>

typedef struct Binding {
    struct Binding *shadowed;
    GHashTable *table; // that it is in
    const char *name;
    unsigned depth, sequence;
    const Symbol *symbol;
    Register reg;
    RegId id;        // of a single register, once used
    uint64_t count;  // of a range
    GHashTable *ids; // of a range: number -> RegId
} Binding;

struct Scopes {
    GHashTable *names, *ranges; // name -> the innermost Binding
    GPtrArray *bindings;        // in order of declaration
    unsigned depth;
};

static void binding_free(void *data) {
    Binding *binding = data;
    if (binding->ids)
        g_hash_table_unref(binding->ids);
    g_free(binding);
}

Scopes *scopes_new(void) {
    Scopes *scopes = g_new0(Scopes, 1);
    scopes->names = g_hash_table_new(g_str_hash, g_str_equal);
    scopes->ranges = g_hash_table_new(g_str_hash, g_str_equal);
    scopes->bindings = g_ptr_array_new_with_free_func(binding_free);
    return scopes;
}

void scopes_free(Scopes *scopes) {
    g_hash_table_unref(scopes->names);
    g_hash_table_unref(scopes->ranges);
    g_ptr_array_unref(scopes->bindings);
    g_free(scopes);
}

void scopes_push(Scopes *scopes) {
    scopes->depth++;
}

void scopes_pop(Scopes *scopes) {
    while (scopes->bindings->len) {
        Binding *binding = scopes->bindings->pdata[scopes->bindings->len - 1];
        if (binding->depth < scopes->depth)
            break;
        if (binding->shadowed)
            g_hash_table_replace(binding->table, (char *)binding->shadowed->name,
                                 binding->shadowed);
        else
            g_hash_table_remove(binding->table, binding->name);
        g_ptr_array_remove_index(scopes->bindings, scopes->bindings->len - 1);
    }
    scopes->depth--;
}

unsigned scopes_depth(const Scopes *scopes) {
    return scopes->depth;
}

static Binding *bind(Scopes *scopes, GHashTable *table, const char *name) {
    Binding *binding = g_new0(Binding, 1), *shadowed = g_hash_table_lookup(table, name);
    // Skipping a twin in the same scope keeps the chain no longer than the nesting is deep.
    binding->shadowed =
        shadowed && shadowed->depth == scopes->depth ? shadowed->shadowed : shadowed;
    binding->table = table;
    binding->name = name;
    binding->depth = scopes->depth;
    binding->sequence = scopes->bindings->len;
    g_ptr_array_add(scopes->bindings, binding);
    g_hash_table_replace(table, (char *)name, binding);
    return binding;
}

void scopes_add_symbol(Scopes *scopes, const Symbol *symbol) {
    bind(scopes, scopes->names, symbol->name)->symbol = symbol;
}

void scopes_add_register(Scopes *scopes, const char *name, Register reg) {
    bind(scopes, scopes->names, name)->reg = reg;
}

void scopes_add_range(Scopes *scopes, const char *stem, uint64_t count, Register reg) {
    Binding *binding = bind(scopes, scopes->ranges, stem);
    binding->reg = reg;
    binding->count = count;
    binding->ids = g_hash_table_new(NULL, NULL);
}

bool scopes_know(const Scopes *scopes, const char *name) {
    return g_hash_table_contains(scopes->names, name);
}

static Binding *find_range(const Scopes *scopes, char *name, size_t length, uint64_t *number) {
    size_t stem = length;
    while (stem && g_ascii_isdigit(name[stem - 1]))
        stem--;
    if (stem == length)
        return NULL;
    *number = 0;
    for (size_t i = stem; i < length && *number <= UINT32_MAX; i++)
        *number = *number * 10 + (uint64_t)(name[i] - '0');
    char digit = name[stem];
    name[stem] = '\0';
    Binding *range = g_hash_table_lookup(scopes->ranges, name);
    name[stem] = digit;
    while (range && *number >= range->count)
        range = range->shadowed;
    return range;
}

static RegId add_register(Function *function, Register reg, const char *name, size_t length) {
    RegId id = ir_register_new(function, reg.type);
    if (reg.name)
        reg.name = arena_string(function->arena, name, length);
    *ir_register(function, id) = reg;
    return id;
}

Operand scopes_resolve(Scopes *scopes, Function *function, char *name, size_t length) {
    uint64_t number = 0;
    Binding *single = g_hash_table_lookup(scopes->names, name);
    Binding *range = find_range(scopes, name, length, &number);
    if (range && (!single || single->sequence < range->sequence)) {
        RegId id = GPOINTER_TO_UINT(g_hash_table_lookup(range->ids, GSIZE_TO_POINTER(number)));
        if (id == NO_REGISTER) {
            id = add_register(function, range->reg, name, length);
            g_hash_table_insert(range->ids, GSIZE_TO_POINTER(number), GUINT_TO_POINTER(id));
        }
        return (Operand){.kind = OPERAND_REGISTER, .reg = id};
    }
    if (!single)
        return (Operand){.kind = OPERAND_NONE};
    if (single->symbol)
        return (Operand){.kind = OPERAND_SYMBOL, .symbol = single->symbol};
    if (single->id == NO_REGISTER)
        single->id = add_register(function, single->reg, name, length);
    return (Operand){.kind = OPERAND_REGISTER, .reg = single->id};
}
