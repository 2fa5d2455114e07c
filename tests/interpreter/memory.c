// State spaces, and the instructions that reach them.
#include <inttypes.h>
#include <string.h>

#include "tests/interpreter/machine.h"

static uint64_t window(Space space) {
    return space == SPACE_GENERIC || space == SPACE_GLOBAL ? 0 : (uint64_t)space << 44;
}

// Each buffer straddles a multiple of 2^32, so arithmetic on half of an address goes wrong.
static uint64_t buffer_address(int index) {
    return ((uint64_t)0x7f00 + (uint64_t)index * 4) << 32 | 0xfffffc00;
}

static Region *region_at(const Machine *machine, unsigned index) {
    return &g_array_index(machine->regions, Region, index);
}

static size_t stored_bytes(const Machine *machine, const Region *region) {
    return region->bytes * (region->per_thread ? machine->threads : 1);
}

static void fill_parameter(Region *region, const TrialArgument *argument) {
    uint64_t value =
        argument->value + (argument->buffer < 0 ? 0 : buffer_address(argument->buffer));
    for (uint64_t at = 0; at < region->bytes; at++)
        region->data[at] = (uint8_t)(value >> at % 8 * 8);
}

// Understands lists of integers and of floats in hexadecimal.
static bool fill_initialiser(Region *region, const Module *module, const Symbol *symbol) {
    unsigned width = type_bits(symbol->type) / 8;
    const char *at = module->text + symbol->initialiser.begin;
    for (uint64_t offset = 0;; offset += width) {
        at += strspn(at, " \t\r\n{},");
        if (at >= module->text + symbol->initialiser.end)
            return true;
        bool is_float = at[0] == '0' && strchr("fFdD", at[1]);
        char *end = NULL;
        uint64_t value = g_ascii_strtoull(is_float ? at + 2 : at, &end, is_float ? 16 : 0);
        if (end == at || width > sizeof value || offset + width > region->bytes)
            return false;
        memcpy(region->data + offset, &value, width);
        at = end;
    }
}

static bool open_variable(Machine *machine, const Function *kernel, const Variable *variable) {
    const Symbol *symbol = variable->symbol;
    unsigned position = 0;
    bool is_argument = g_ptr_array_find(kernel->parameters, symbol, &position);
    Region region = {
        .name = symbol->name,
        .space = symbol->space,
        .address = window(symbol->space) + variable->address,
        .bytes = symbol->bytes ? symbol->bytes : machine->trial->dynamic_shared_bytes,
        .per_thread =
            symbol->space == SPACE_LOCAL || (symbol->space == SPACE_PARAM && !is_argument),
    };
    region.data = g_malloc0(stored_bytes(machine, &region) + 1);
    if (region.per_thread || symbol->space == SPACE_SHARED)
        region.unset = g_malloc(stored_bytes(machine, &region) + 1);
    g_array_append_val(machine->regions, region);
    if (is_argument)
        fill_parameter(&region, &machine->trial->arguments[position]);
    return fill_initialiser(&region, kernel->module, symbol);
}

bool memory_open(Machine *machine, const Function *kernel) {
    machine->regions = g_array_new(false, false, sizeof(Region));
    for (unsigned i = 0; i < machine->trial->buffer_count; i++) {
        size_t bytes = 0;
        const void *data = g_bytes_get_data(machine->trial->buffers[i], &bytes);
        Region region = {"a buffer", SPACE_GLOBAL, buffer_address((int)i), bytes,
                         .data = g_memdup2(data, bytes)};
        g_array_append_val(machine->regions, region);
    }
    const GArray *variables = machine->program->variables;
    for (unsigned i = 0; i < variables->len; i++) {
        const Variable *variable = &g_array_index(variables, Variable, i);
        if (!open_variable(machine, kernel, variable)) {
            g_set_error(&machine->error, INTERPRETER_ERROR, FAULT_UNSUPPORTED,
                        "the initialiser of %s is not supported", variable->symbol->name);
            return false;
        }
    }
    return true;
}

void memory_start_block(Machine *machine) {
    for (unsigned i = 0; i < machine->regions->len; i++) {
        Region *region = region_at(machine, i);
        if (!region->unset)
            continue;
        memset(region->data, (uint8_t)machine->junk, stored_bytes(machine, region));
        memset(region->unset, true, stored_bytes(machine, region));
    }
}

GPtrArray *memory_close(Machine *machine) {
    GPtrArray *buffers = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (unsigned i = 0; i < machine->regions->len; i++) {
        Region *region = region_at(machine, i);
        if (i < machine->trial->buffer_count)
            g_ptr_array_add(buffers, g_bytes_new_take(region->data, region->bytes));
        else
            g_free(region->data);
        g_free(region->unset);
    }
    g_array_unref(machine->regions);
    return buffers;
}

static const Region *find_region(Warp *warp, uint64_t address) {
    const GArray *regions = warp->machine->regions;
    for (unsigned i = 0, at = warp->recent_region; i < regions->len; i++, at++) {
        at = at == regions->len ? 0 : at;
        const Region *region = region_at(warp->machine, at);
        if (address - region->address < region->bytes) {
            warp->recent_region = at;
            return region;
        }
    }
    return NULL;
}

static Cell locate(Warp *warp, const Op *op, const Source *base, Space space, unsigned lane,
                   uint64_t offset, unsigned bytes) {
    // A load may take junk for an address, if that has been masked into bounds.
    bool is_aimed = !(source_unset(warp, base) & lane_bit(lane));
    if (!is_aimed && op->flow == FLOW_EFFECT) {
        warp_fail(warp, op, FAULT_UNSET, "lane %u's address depends on an unset value", lane);
        return (Cell){0};
    }
    uint64_t address = warp->rows[base->row][lane] + (uint64_t)base->displacement + offset;
    address &= low_bits(base->type.bits);
    const Region *region = find_region(warp, window(space) + address);
    uint64_t within = region ? window(space) + address - region->address : 0;
    if (!region || (space != SPACE_GENERIC && space != region->space) ||
        within + bytes > region->bytes || address & (bytes - 1)) {
        warp_fail(warp, op, is_aimed ? FAULT_ADDRESS : FAULT_UNSET,
                  "lane %u's %u bytes at 0x%" PRIx64 " are out of bounds or misaligned", lane,
                  bytes, address);
        return (Cell){0};
    }
    if (!is_aimed)
        return (Cell){0};
    uint32_t name =
        op->form->flags & FLAG_ORDERED ? (uint32_t)within + g_str_hash(region->name) : 0;
    if (region->per_thread)
        within += region->bytes * (warp->index * LANES + lane);
    return (Cell){region->data + within, region->unset ? region->unset + within : NULL, name};
}

Cell memory_locate(Warp *warp, const Op *op, unsigned lane, uint64_t offset, unsigned bytes) {
    return locate(warp, op, &op->in[0], op->form->space, lane, offset, bytes);
}

bool cell_read(Cell cell, unsigned offset, unsigned bytes, uint64_t *value) {
    uint64_t unset = 0;
    *value = 0;
    if (!cell.data)
        return false;
    if (bytes == sizeof(uint32_t)) { // a constant size keeps the common case free of calls
        memcpy(value, cell.data + offset, sizeof(uint32_t));
        if (cell.unset)
            memcpy(&unset, cell.unset + offset, sizeof(uint32_t));
        return !unset;
    }
    memcpy(value, cell.data + offset, bytes);
    return !cell.unset || !memchr(cell.unset + offset, true, bytes);
}

void cell_write(Warp *warp, const Op *op, Cell cell, unsigned offset, unsigned bytes,
                uint64_t value, bool is_set) {
    if (!cell.data)
        return;
    if (!is_set && !cell.unset)
        warp_fail(warp, op, FAULT_UNSET, "the value stored depends on an unset value");
    for (unsigned i = 0; i < bytes; i++) {
        cell.data[offset + i] = (uint8_t)(value >> 8 * i);
        if (cell.unset)
            cell.unset[offset + i] = !is_set;
    }
}

static void load(Warp *warp, const Op *op, LaneMask lanes) {
    Scalar type = op->form->types[0];
    unsigned bytes = type.bits / 8U;
    FOR_EACH_LANE (lane, lanes) {
        Cell cell = memory_locate(warp, op, lane, 0, bytes * op->out_count);
        traffic_record(warp, op, lane, cell, true);
        for (unsigned i = 0; i < op->out_count; i++) {
            uint64_t value = 0;
            bool is_set = cell_read(cell, i * bytes, bytes, &value);
            warp_write(warp, op->out[i], lane, extend(type, value), is_set);
        }
    }
}

static void store(Warp *warp, const Op *op, LaneMask lanes) {
    unsigned bytes = op->form->types[0].bits / 8U, count = op->in_count - 1U;
    FOR_EACH_LANE (lane, lanes) {
        Cell cell = memory_locate(warp, op, lane, 0, bytes * count);
        traffic_record(warp, op, lane, cell, false);
        for (unsigned i = 0; i < count; i++) {
            const Source *source = &op->in[i + 1];
            cell_write(warp, op, cell, i * bytes, bytes, warp->rows[source->row][lane],
                       !(source_unset(warp, source) & lane_bit(lane)));
        }
    }
}

typedef uint64_t Update(Scalar type, uint64_t a, uint64_t b, uint64_t c);

// The atomics with which a program takes a lock or reads a flag.
static bool may_poll(const Warp *warp, const Op *op, unsigned lane) {
    const char *words = op->form->semantics->words;
    return g_str_equal(words, "atom.cas") || g_str_equal(words, "atom.exch") ||
           (op->out_count && !source_value(warp, &op->in[1], lane));
}

static void update(Warp *warp, const Op *op, LaneMask lanes, Update *next) {
    Scalar type = op->form->types[0];
    const Source *second = &op->in[1], *third = &op->in[op->in_count - 1];
    LaneMask unset = source_unset(warp, second) | source_unset(warp, third);
    FOR_EACH_LANE (lane, lanes) {
        Cell cell = memory_locate(warp, op, lane, 0, type.bits / 8U);
        uint64_t old = 0;
        bool is_set = cell_read(cell, 0, type.bits / 8U, &old);
        uint64_t value = next(type, extend(type, old), source_value(warp, second, lane),
                              source_value(warp, third, lane));
        bool changes = (value ^ old) & low_bits(type.bits);
        traffic_record(warp, op, lane, cell, !changes && may_poll(warp, op, lane));
        cell_write(warp, op, cell, 0, type.bits / 8U, value, is_set && !(unset & lane_bit(lane)));
        if (op->out_count)
            warp_write(warp, op->out[0], lane, old, is_set);
    }
}

#define ATOMIC(name, expression)                                                                   \
    static uint64_t name##_value(G_GNUC_UNUSED Scalar type, G_GNUC_UNUSED uint64_t a, uint64_t b,  \
                                 G_GNUC_UNUSED uint64_t c) {                                       \
        return (expression);                                                                       \
    }                                                                                              \
    static void name(Warp *warp, const Op *op, LaneMask lanes) {                                   \
        update(warp, op, lanes, name##_value);                                                     \
    }

ATOMIC(atomic_add, type.kind < KIND_FLOAT
                       ? a + b
                       : float_to_bits(type, float_from_bits(type, a) + float_from_bits(type, b)))
ATOMIC(atomic_and, (a & b))
ATOMIC(atomic_or, a | b)
ATOMIC(atomic_xor, a ^ b)
ATOMIC(atomic_min, is_less(type, a, b) ? a : b)
ATOMIC(atomic_max, is_less(type, a, b) ? b : a)
ATOMIC(atomic_inc, a >= b ? 0 : a + 1)
ATOMIC(atomic_swap, b)
ATOMIC(atomic_cas, a == b ? c : a)

// A cp.async under way. Its destination is unset until a wait covers its group.
typedef struct {
    Cell destination;
    uint8_t data[16];
    unsigned bytes, lane;
    unsigned age; // how many commits have followed it
} Copy;

void memory_start_warp(Warp *warp) {
    warp->copies = g_array_new(false, false, sizeof(Copy));
}

static void copy_async(Warp *warp, const Op *op, LaneMask lanes) {
    FOR_EACH_LANE (lane, lanes) {
        unsigned bytes = (unsigned)source_value(warp, &op->in[2], lane);
        Copy copy = {.bytes = MIN(bytes, sizeof copy.data), .lane = lane};
        copy.destination = locate(warp, op, &op->in[0], SPACE_SHARED, lane, 0, copy.bytes);
        Cell source = locate(warp, op, &op->in[1], SPACE_GLOBAL, lane, 0, copy.bytes);
        if (!source.data || !copy.destination.unset)
            return;
        memcpy(copy.data, source.data, copy.bytes);
        memset(copy.destination.unset, true, copy.bytes);
        g_array_append_val(warp->copies, copy);
    }
}

static void commit_copies(Warp *warp, G_GNUC_UNUSED const Op *op, LaneMask lanes) {
    for (unsigned i = 0; i < warp->copies->len; i++) {
        Copy *copy = &g_array_index(warp->copies, Copy, i);
        copy->age += lanes >> copy->lane & 1;
    }
}

static void wait_for_copies(Warp *warp, const Op *op, LaneMask lanes) {
    unsigned kept = 0;
    for (unsigned i = 0; i < warp->copies->len; i++) {
        Copy copy = g_array_index(warp->copies, Copy, i);
        bool is_due = !op->in_count || copy.age > source_value(warp, &op->in[0], copy.lane);
        if (is_due && (lanes & lane_bit(copy.lane))) {
            memcpy(copy.destination.data, copy.data, copy.bytes);
            memset(copy.destination.unset, false, copy.bytes);
        } else {
            g_array_index(warp->copies, Copy, kept++) = copy;
        }
    }
    g_array_set_size(warp->copies, kept);
}

LANEWISE(convert_address, form->flags &FLAG_TO ? a - window(form->space) : a + window(form->space))

LANEWISE(is_in_window, a >> 44 == window(form->space) >> 44)

// Memory is sequentially consistent here, so a fence has nothing to do.
static void fence(Warp *warp, G_GNUC_UNUSED const Op *op, G_GNUC_UNUSED LaneMask lanes) {
    warp->yields = true;
}

#define ATOMIC_ROWS(word, function)                                                                \
    {"atom." word, ON_ANY, "=att", function, .flow = FLOW_EFFECT}, {                               \
        "red." word, ON_ANY, "at", function, .flow = FLOW_EFFECT                                   \
    }

const Semantics memory_semantics[] = {
    {"ld", ON_ANY, "=a", load, .flow = FLOW_LOAD},
    {"ldu", ON_ANY, "=a", load, .flow = FLOW_LOAD},
    {"st", ON_ANY, "at", store, .flow = FLOW_EFFECT},
    {"cvta", ON_ANY, "=t", convert_address, .flow = FLOW_PURE},
    {"isspacep.shared", ON_ANY, "=g", is_in_window, .flow = FLOW_PURE},
    {"isspacep.local", ON_ANY, "=g", is_in_window, .flow = FLOW_PURE},
    ATOMIC_ROWS("add", atomic_add),
    ATOMIC_ROWS("and", atomic_and),
    ATOMIC_ROWS("or", atomic_or),
    ATOMIC_ROWS("xor", atomic_xor),
    ATOMIC_ROWS("min", atomic_min),
    ATOMIC_ROWS("max", atomic_max),
    ATOMIC_ROWS("inc", atomic_inc),
    ATOMIC_ROWS("exch", atomic_swap),
    ATOMIC_ROWS("cas", atomic_cas),
    {"cp.async.commit_group", ON_ANY, "", commit_copies, .flow = FLOW_EFFECT},
    {"cp.async.wait_group", ON_ANY, "u", wait_for_copies, .flow = FLOW_EFFECT},
    {"cp.async.wait_all", ON_ANY, "", wait_for_copies, .flow = FLOW_EFFECT},
    {"cp.async.shared.global", ON_ANY, "aau", copy_async, .flow = FLOW_EFFECT},
    {"membar", ON_ANY, "", fence, .flow = FLOW_EFFECT},
    {"fence", ON_ANY, "", fence, .flow = FLOW_EFFECT},
    {"nanosleep", ON_ANY, "u", fence, .flow = FLOW_EFFECT},
    {"pmevent", ON_ANY, "u", fence, .flow = FLOW_EFFECT},
    {"prefetch", ON_ANY, "a", fence, .flow = FLOW_LOAD},
    {0},
};
