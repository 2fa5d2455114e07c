#include "ir/arena.h"
#include "ir/ir.h"

Function *ir_function_new(Module *module) {
    Function *function = g_new0(Function, 1);
    function->module = module;
    function->arena = &module->arena;
    function->parameters = g_ptr_array_new();
    function->variables = g_ptr_array_new();
    function->declarations = g_array_new(FALSE, FALSE, sizeof(Span));
    function->registers = g_array_new(FALSE, TRUE, sizeof(Register));
    function->marks = g_array_new(FALSE, FALSE, sizeof(Mark));
    g_array_set_size(function->registers, 1); // NO_REGISTER
    return function;
}

Function *ir_function_copy(const Function *function) {
    Function *copy = g_memdup2(function, sizeof *function);
    copy->arena = g_new(struct obstack, 1);
    arena_init(copy->arena);
    g_ptr_array_ref(copy->parameters);
    g_ptr_array_ref(copy->variables);
    g_array_ref(copy->declarations);
    g_array_ref(copy->marks);
    copy->registers = g_array_copy(function->registers);
    copy->first = copy->last = NULL;

    g_autofree Block **twin = g_new(Block *, function->block_limit);
    FOR_EACH_BLOCK (block, function) {
        Block *made = ir_block_new(copy, NULL), *previous = made->previous;
        *made = *block;
        made->previous = previous;
        made->next = NULL;
        made->first = made->last = NULL;
        made->table = arena_copy(copy->arena, block->table, block->table_size * sizeof(Block *));
        twin[block->id] = made;
        FOR_EACH_INSTR (instr, block)
            ir_insert(made, NULL, ir_instr_copy(copy, instr));
    }
    copy->block_limit = function->block_limit;
    FOR_EACH_BLOCK (block, copy)
        FOR_EACH_SUCCESSOR (edge, block)
            *edge = twin[(*edge)->id];
    return copy;
}

void ir_function_free(Function *function) {
    if (!function)
        return;
    g_ptr_array_unref(function->parameters);
    g_ptr_array_unref(function->variables);
    g_array_unref(function->declarations);
    g_array_unref(function->registers);
    g_array_unref(function->marks);
    if (function->arena != &function->module->arena) {
        arena_free(function->arena);
        g_free(function->arena);
    }
    g_free(function);
}

unsigned ir_max_threads(const Function *function) {
    const LaunchBounds *bounds = &function->bounds;
    const unsigned *size =
        bounds->required_threads[0] ? bounds->required_threads : bounds->max_threads;
    uint64_t threads = MIN(size[0], 1024);
    for (int axis = 1; axis < 3; axis++)
        threads *= CLAMP(size[axis], 1, 1024);
    return (unsigned)MIN(threads, 1024);
}

RegId ir_register_new(Function *function, Type type) {
    Register made = {.type = type};
    g_array_append_val(function->registers, made);
    return function->registers->len - 1;
}

Block *ir_block_new(Function *function, Block *after) {
    Block *block = ARENA_NEW(function->arena, Block, 1);
    block->id = function->block_limit++;
    block->previous = after ? after : function->last;
    block->next = after ? after->next : NULL;
    *(block->previous ? &block->previous->next : &function->first) = block;
    *(block->next ? &block->next->previous : &function->last) = block;
    return block;
}

void ir_block_remove(Function *function, Block *block) {
    *(block->previous ? &block->previous->next : &function->first) = block->next;
    *(block->next ? &block->next->previous : &function->last) = block->previous;
}

Block *ir_block_split(Function *function, Block *block, Instr *at) {
    Block *tail = ir_block_new(function, block);
    tail->rare = block->rare;
    tail->unrolled = block->unrolled;
    tail->copied = block->copied;
    tail->fallback = block->fallback;
    tail->taken = block->taken;
    tail->fallthrough = block->fallthrough;
    tail->table = block->table;
    tail->table_size = block->table_size;
    tail->facts = g_steal_pointer(&block->facts);
    block->taken = NULL;
    block->fallthrough = tail;
    block->table = NULL;
    block->table_size = 0;
    while (at) {
        Instr *next = at->next;
        ir_remove(at);
        ir_insert(tail, NULL, at);
        at = next;
    }
    return tail;
}

void ir_move_trip_marks(Block *from, Block *to) {
    for (TripMark *mark = from->trips; mark < from->trips + MOST_TRIP_MARKS && mark->count;
         mark++) {
        TripMark *slot = to->trips;
        while (slot->count && slot->loop != mark->loop && slot + 1 < to->trips + MOST_TRIP_MARKS)
            slot++;
        *slot = (TripMark){mark->loop, mark->count + (slot->loop == mark->loop ? slot->count : 0)};
        mark->count = 0;
    }
}

unsigned ir_trips_begun(const Block *block) {
    unsigned count = 0;
    for (unsigned i = 0; i < MOST_TRIP_MARKS && block->trips[i].count; i++)
        count = block->trips[i].count;
    return count;
}

Instr *ir_terminator(const Block *block) {
    return block->last && (block->last->effects & EFFECT_TERMINATES) ? block->last : NULL;
}

Block **ir_next_edge(const Block *block, Block *const *edge) {
    Block *mutable = (Block *)block;
    if (!edge && block->taken)
        return &mutable->taken;
    if (edge == &block->fallthrough)
        return NULL;
    if (block->table_size) {
        Block **next = edge ? (Block **)edge + 1 : block->table;
        if (next < block->table + block->table_size)
            return next;
    }
    return block->fallthrough ? &mutable->fallthrough : NULL;
}

bool ir_ends_thread(const Block *block) {
    return !ir_next_edge(block, NULL) || (ir_terminator(block) && !block->taken && !block->table);
}

bool ir_function_has(const Function *function, bool (*test)(const Instr *instr)) {
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTR (instr, block)
            if (test(instr))
                return true;
    return false;
}
