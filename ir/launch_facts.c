#include "ir/launch_facts.h"

#include <inttypes.h>
#include <string.h>

#include "ir/analysis/integers.h"

enum { AXES = 3 };

bool quantity_equal(const Quantity *a, const Quantity *b) {
    return a->source == b->source && a->index == b->index && a->variable == b->variable &&
           a->offset == b->offset && a->bytes == b->bytes;
}

static const Symbol *find_constant(const Module *module, const char *name) {
    FOR_EACH_IN (Symbol, variable, module->variables)
        if (variable->space == SPACE_CONST && !strcmp(variable->name, name))
            return variable;
    return NULL;
}

const Symbol *quantity_symbol(const Quantity *quantity, const Function *kernel) {
    const Symbol *symbol = NULL;
    if (quantity->source == SOURCE_CONSTANT)
        symbol = find_constant(kernel->module, quantity->variable);
    else if (quantity->source == SOURCE_PARAMETER && quantity->index < kernel->parameters->len)
        symbol = kernel->parameters->pdata[quantity->index];
    return symbol && (uint64_t)quantity->offset + quantity->bytes <= symbol->bytes &&
                   quantity->offset % quantity->bytes == 0 && symbol->align >= quantity->bytes
               ? symbol
               : NULL;
}

const char *quantity_register(const Quantity *quantity) {
    static const char *const names[][AXES] = {
        [SOURCE_BLOCK] = {"%ntid.x", "%ntid.y", "%ntid.z"},
        [SOURCE_GRID] = {"%nctaid.x", "%nctaid.y", "%nctaid.z"},
    };
    return quantity->index < AXES ? names[quantity->source][quantity->index] : NULL;
}

bool quantity_is_testable(const Quantity *quantity, const Function *kernel) {
    return quantity_register(quantity) || quantity_symbol(quantity, kernel);
}

bool quantity_read(const Quantity *quantity, const unsigned grid[3], const unsigned block[3],
                   const GPtrArray *arguments, int64_t *number) {
    if (quantity->source == SOURCE_BLOCK || quantity->source == SOURCE_GRID) {
        *number = (quantity->source == SOURCE_BLOCK ? block : grid)[quantity->index];
        return true;
    }
    if (quantity->source != SOURCE_PARAMETER || !arguments || quantity->index >= arguments->len)
        return false;
    const GByteArray *argument = arguments->pdata[quantity->index];
    if (quantity->bytes > sizeof *number || quantity->offset + quantity->bytes > argument->len)
        return false;
    int64_t bits = 0;
    memcpy(&bits, argument->data + quantity->offset, quantity->bytes);
    *number = sign_extend(bits, 8 * quantity->bytes);
    return true;
}

bool launch_is_power_of_two(int64_t number) {
    return number > 0 && number <= GREATEST_POWER && !(number & (number - 1));
}

static bool fits(int64_t number, const Quantity *quantity) {
    return sign_extend(number, 8 * quantity->bytes) == number;
}

bool launch_fact_is_valid(const LaunchFact *fact) {
    const Quantity *quantity = &fact->quantity;
    if (!launch_is_power_of_two(quantity->bytes) || quantity->bytes > 8 ||
        !fits(fact->low, quantity))
        return false;
    if (fact->relation == RELATION_MULTIPLE)
        return launch_is_power_of_two(fact->low);
    return fact->relation != RELATION_BETWEEN ||
           (fact->low <= fact->high && fits(fact->high, quantity));
}

bool launch_fact_holds(const LaunchFact *fact, int64_t value) {
    switch (fact->relation) {
    case RELATION_EQUALS:
        return value == fact->low;
    case RELATION_NONZERO:
        return value != 0;
    case RELATION_MULTIPLE:
        return !(value & (fact->low - 1));
    case RELATION_POWER_OF_TWO:
        return launch_is_power_of_two(value);
    default:
        return fact->low <= value && value <= fact->high;
    }
}

static void describe_quantity(GString *text, const Quantity *quantity) {
    if (quantity->source == SOURCE_PARAMETER)
        g_string_append_printf(text, "p%u", quantity->index);
    else if (quantity->source == SOURCE_CONSTANT)
        g_string_append(text, quantity->variable);
    else
        g_string_append_printf(text, "%s.%c", quantity->source == SOURCE_BLOCK ? "block" : "grid",
                               'x' + quantity->index);
    if (quantity->offset)
        g_string_append_printf(text, "+%u", quantity->offset);
}

void launch_fact_describe(GString *text, const LaunchFact *fact) {
    if (fact->relation == RELATION_BETWEEN)
        g_string_append_printf(text, "%" PRId64 "<=", fact->low);
    describe_quantity(text, &fact->quantity);
    if (fact->relation == RELATION_EQUALS)
        g_string_append_printf(text, "=%" PRId64, fact->low);
    else if (fact->relation == RELATION_MULTIPLE)
        g_string_append_printf(text, "%%%" PRId64 "=0", fact->low);
    else if (fact->relation == RELATION_BETWEEN)
        g_string_append_printf(text, "<=%" PRId64, fact->high);
    else
        g_string_append(text, fact->relation == RELATION_NONZERO ? "!=0" : "=2^k");
}

void launch_version_add(LaunchVersion *version, LaunchFact fact) {
    if (version->count < MOST_LAUNCH_FACTS)
        version->facts[version->count++] = fact;
}

bool launch_version_equal(const LaunchVersion *a, const LaunchVersion *b) {
    bool same = a->count == b->count;
    for (unsigned i = 0; same && i < a->count; i++) {
        const LaunchFact *x = &a->facts[i], *y = &b->facts[i];
        same = quantity_equal(&x->quantity, &y->quantity) && x->relation == y->relation &&
               x->low == y->low && x->high == y->high;
    }
    return same;
}
