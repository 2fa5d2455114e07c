#include "ir/analysis/cells.h"

enum { WIDEST_EXTENT = 1 << 24, MOST_WORDS = 48 };

static bool may_touch_global_memory(const Instr *instr) {
    Space space = instr->mnemonic->space;
    return (instr->effects & (EFFECT_READS | EFFECT_WRITES)) && !access_is_read_only(instr) &&
           space != SPACE_SHARED && space != SPACE_LOCAL;
}

static Extent *extent_for(Analyses *analyses, Cells *cells, const Instr *instr, bool moves,
                          int64_t *offset) {
    AffineScope scope = analyses_affine(analyses);
    for (Extent *extent = cells->extents; extent < cells->extents + cells->extent_count; extent++)
        if (extent->moves == moves &&
            affine_address_distance(&scope, ir_address(instr), ir_address(extent->first), offset) &&
            *offset > -WIDEST_EXTENT && *offset < WIDEST_EXTENT)
            return extent;
    if (cells->extent_count == MOST_EXTENTS)
        return NULL;
    *offset = 0;
    cells->extents[cells->extent_count] = (Extent){.first = instr, .moves = moves};
    return &cells->extents[cells->extent_count++];
}

static bool has_wide_address(const Function *function, const Instr *access) {
    const Operand *address = ir_address(access);
    return address->kind == OPERAND_REGISTER
               ? type_bits(ir_register(function, address->reg)->type) == 64
               : address->kind == OPERAND_SYMBOL && function->module->address_bits == 64;
}

static bool add_access(Analyses *analyses, const Loop *loop, Cells *cells, Instr *instr) {
    if (instr->mnemonic->space != SPACE_GLOBAL || !access_bytes(instr) ||
        !has_wide_address(analyses->function, instr) || cells->access_count == MOST_CELL_ACCESSES)
        return false;
    CellAccess access = {.instr = instr};
    bool moves = !is_invariant(analyses_invariance(analyses), ir_address(instr), loop);
    Extent *extent = access.extent = extent_for(analyses, cells, instr, moves, &access.offset);
    if (!extent)
        return false;
    extent->begin = MIN(extent->begin, access.offset);
    extent->end = MAX(extent->end, access.offset + access_bytes(instr));
    extent->is_written |= (instr->effects & EFFECT_WRITES) != 0;
    cells->accesses[cells->access_count++] = access;
    return true;
}

// It moves one whole register, and means no more than that.
static bool is_plain(const Function *function, const Instr *instr) {
    if ((instr->opcode != OP_LD && instr->opcode != OP_ST) || instr->mnemonic->modifiers ||
        instr->operand_count != 2 || instr->flags)
        return false;
    const Operand *datum = access_datum(instr);
    return datum->kind == OPERAND_REGISTER && datum->form == FORM_PLAIN &&
           type_bits(ir_register(function, datum->reg)->type) == CHAR_BIT * access_bytes(instr);
}

// Whether a thread that begins a trip runs it before it leaves the loop or begins another.
static bool is_certain(const Cfg *cfg, const Loop *loop, const Instr *instr) {
    const Node *own = cfg_node(cfg, instr->block);
    FOR_EACH_IN (Node, node, loop->nodes) {
        bool ends_trip = false;
        FOR_EACH_SUCCESSOR (edge, node->block)
            ends_trip |= *edge == loop->header->block || cfg_node(cfg, *edge)->loop != loop;
        if (ends_trip && !cfg_dominates(own, node))
            return false;
    }
    return !ir_is_guarded(instr);
}

static bool overlap(const CellAccess *a, const CellAccess *b) {
    return a->extent == b->extent && a->offset < b->offset + access_bytes(b->instr) &&
           b->offset < a->offset + access_bytes(a->instr);
}

static bool describe_cell(Analyses *analyses, const Loop *loop, const Cells *cells,
                          const CellAccess *first, Cell *cell) {
    *cell = (Cell){.extent = first->extent,
                   .offset = first->offset,
                   .bits = type_of_bits(CHAR_BIT * access_bytes(first->instr))};
    bool must_read = false, must_write = false;
    for (const CellAccess *access = cells->accesses; access < cells->accesses + cells->access_count;
         access++) {
        const Instr *instr = access->instr;
        if (!overlap(first, access))
            continue;
        if (!is_plain(analyses->function, instr) || access->offset != first->offset ||
            access_bytes(instr) != access_bytes(first->instr))
            return false;
        bool stores = instr->opcode == OP_ST;
        *(stores ? &cell->is_written : &cell->is_read) = true;
        *(stores ? &must_write : &must_read) |= is_certain(analyses_cfg(analyses), loop, instr);
    }
    return cell->is_written ? must_write : must_read;
}

static void add_cell(Cells *cells, const CellAccess *first, Cell cell) {
    cells->cells[cells->cell_count] = cell;
    for (CellAccess *access = cells->accesses; access < cells->accesses + cells->access_count;
         access++)
        if (overlap(first, access))
            access->cell = &cells->cells[cells->cell_count];
    cells->cell_count++;
    first->extent->has_cell = true;
    first->extent->has_written_cell |= cell.is_written;
}

bool cells_find(Analyses *analyses, const Loop *loop, Cells *cells) {
    cells->access_count = cells->cell_count = cells->extent_count = 0;
    bool has_fixed_address = false, writes = false;
    FOR_EACH_IN (Node, node, loop->nodes)
        FOR_EACH_INSTR (instr, node->block)
            if (may_touch_global_memory(instr) && ir_address(instr)) {
                has_fixed_address |=
                    is_invariant(analyses_invariance(analyses), ir_address(instr), loop);
                writes |= (instr->effects & EFFECT_WRITES) != 0;
            }
    // Where nothing is written, the compilers have done the work.
    if (!has_fixed_address || !writes)
        return false;
    FOR_EACH_IN (Node, node, loop->nodes)
        FOR_EACH_INSTR (instr, node->block)
            if (ir_ends_thread(node->block) ||
                (may_touch_global_memory(instr) && !add_access(analyses, loop, cells, instr)))
                return false;
    unsigned words = 0;
    for (const CellAccess *access = cells->accesses;
         access < cells->accesses + cells->access_count && words < MOST_WORDS; access++) {
        Cell cell;
        if (access->extent->moves || access->cell ||
            !describe_cell(analyses, loop, cells, access, &cell))
            continue;
        add_cell(cells, access, cell);
        words += (access_bytes(access->instr) + 3) / 4;
    }
    return cells->cell_count;
}

static bool threatens(const Extent *other, const Extent *kept) {
    return kept->has_written_cell || (kept->has_cell && other->is_written);
}

bool cells_must_be_apart(Analyses *analyses, const Extent *a, const Extent *b) {
    return (threatens(a, b) || threatens(b, a)) &&
           aliases_may_meet(analyses_aliases(analyses), a->first, b->first);
}
