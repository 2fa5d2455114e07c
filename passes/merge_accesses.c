// merge-accesses: in a version of the kernel, global accesses near each other share one address.
//
//     x = a[(long)i]; y = a[(long)(i + 256)];     =>     p = a + i; x = p[0]; y = p[256];
//     r = b[0]; g = b[1]; u = b[2]; v = b[3];     =>     {r, g, u, v} = ld.v4.u8 [b];
//
// ptxas cannot tell that the index does not wrap round, so it computes each address anew. Once they
// are offsets from an aligned base, it makes vectors of them by itself, but not of single bytes.
#include "ir/arena.h"
#include "passes/framework/pass.h"

#include <string.h>

enum { MOST_COMPARED = 12, LANES = 4 };
enum { GREATEST_OFFSET = (1 << 23) - 1 }; // that a machine instruction holds

typedef struct Access {
    Instr *instr;
    const Node *node;
    struct Access *leader; // the first of its group, which dominates the rest
    int64_t offset;        // from the register in the leader's address
    bool is_rebased;       // of a leader: some of its group have addresses of their own
    Operand base;          // of a leader, once it is rewritten
} Access;

// Byte accesses that may all take place at one point, by their place in an aligned word.
typedef struct {
    Access *lanes[LANES];
    Access *first, *last;
} Word;

typedef struct {
    GPtrArray *accesses; // in a preorder of the dominator tree
    GPtrArray *words;    // those that are complete
} Job;

static bool is_global_access(const Instr *instr) {
    return instr->version && !ir_is_fragile(instr) && instr->mnemonic->space == SPACE_GLOBAL &&
           (instr->opcode == OP_LD || instr->opcode == OP_ST) &&
           ir_address(instr)->kind == OPERAND_REGISTER;
}

static bool follows(const AffineScope *scope, Access *access, const Access *earlier) {
    const Operand *address = ir_address(access->instr);
    int64_t distance;
    if (earlier->node->loop != access->node->loop || !cfg_dominates(earlier->node, access->node) ||
        !affine_address_distance(scope, address, ir_address(earlier->instr), &distance) ||
        distance < -GREATEST_OFFSET - earlier->offset ||
        distance > GREATEST_OFFSET - earlier->offset)
        return false;
    access->leader = earlier->leader;
    access->offset = earlier->offset + distance;
    access->leader->is_rebased |= address->value != ir_address(access->leader->instr)->value;
    return true;
}

static Access *add_access(PassContext *context, Job *job, const Node *node, Instr *instr) {
    Access *access = ARENA_NEW(&context->arena, Access, 1);
    *access = (Access){instr, node, access, .offset = ir_address(instr)->number};
    AffineScope scope = analyses_affine(&context->analyses);
    unsigned count = job->accesses->len;
    for (unsigned age = 1; age <= MIN(count, MOST_COMPARED); age++) {
        const Access *earlier = job->accesses->pdata[count - age];
        if (ABS(earlier->offset) <= GREATEST_OFFSET && follows(&scope, access, earlier))
            break;
    }
    g_ptr_array_add(job->accesses, access);
    return access;
}

static bool is_plain_byte(const Instr *instr) {
    const Mnemonic *mnemonic = instr->mnemonic;
    return access_bytes(instr) == 1 && !ir_is_guarded(instr) && !instr->flags &&
           !(mnemonic->modifiers & ~MOD_NC) &&
           !(instr->effects & ~(EFFECT_READS | EFFECT_WRITES)) &&
           g_str_has_suffix(mnemonic->text, type_name(mnemonic->type)) &&
           instr->operand_count == 2 && access_datum(instr)->form == FORM_PLAIN &&
           access_datum(instr)->kind == OPERAND_REGISTER;
}

static bool are_alike(const Function *function, const Access *a, const Access *b) {
    return a->leader == b->leader && a->instr->mnemonic == b->instr->mnemonic &&
           type_bits(ir_register(function, access_datum(a->instr)->reg)->type) ==
               type_bits(ir_register(function, access_datum(b->instr)->reg)->type);
}

static bool is_aligned(PassContext *context, const Access *access) {
    Range range = range_of_address(analyses_ranges(&context->analyses), ir_address(access->instr));
    return !range.base && 1ULL << range.zeros >= LANES;
}

// The first of the bytes that is alike and lies at that offset.
static Access *find_byte(const Function *function, const GPtrArray *bytes, const Access *like,
                         int64_t offset) {
    FOR_EACH_IN (Access, access, bytes)
        if (access->offset == offset && are_alike(function, access, like))
            return access;
    return NULL;
}

// Makes words of byte accesses that may be put in any order, and forgets them.
static void gather_words(PassContext *context, Job *job, GPtrArray *bytes) {
    FOR_EACH_IN (Access, low, bytes) {
        if (!is_aligned(context, low))
            continue;
        Word word = {0};
        unsigned found = 0;
        for (unsigned lane = 0; lane < LANES; lane++)
            found +=
                !!(word.lanes[lane] = find_byte(context->function, bytes, low, low->offset + lane));
        if (found < LANES || word.lanes[0] != low)
            continue;
        FOR_EACH_IN (Access, access, bytes)
            for (unsigned lane = 0; lane < LANES; lane++)
                if (access == word.lanes[lane]) {
                    word.first = word.first ? word.first : access;
                    word.last = access;
                }
        g_ptr_array_add(job->words, arena_copy(&context->arena, &word, sizeof word));
    }
    g_ptr_array_set_size(bytes, 0);
}

// Loads may pass each other, and stores may pass those of other bytes.
static bool may_join(const Function *function, const GPtrArray *bytes, const Access *byte) {
    enum { LONGEST_RUN = 128 };
    const Access *first = bytes->len ? bytes->pdata[0] : byte;
    if (byte->instr->opcode == OP_LD)
        return first->instr->opcode == OP_LD && bytes->len < LONGEST_RUN;
    return are_alike(function, first, byte) && !find_byte(function, bytes, byte, byte->offset) &&
           bytes->len < LONGEST_RUN;
}

static bool ends_run(const GPtrArray *bytes, const Instr *instr) {
    bool are_stores = bytes->len && ((Access *)bytes->pdata[0])->instr->opcode == OP_ST;
    return instr->effects & (EFFECT_WRITES | EFFECT_ORDERS | (are_stores ? EFFECT_READS : 0));
}

static void survey(PassContext *context, Job *job, const Node *node) {
    g_autoptr(GPtrArray) bytes = g_ptr_array_new();
    FOR_EACH_INSTR (instr, node->block) {
        Access *access = is_global_access(instr) ? add_access(context, job, node, instr) : NULL;
        bool is_byte = access && is_plain_byte(instr);
        if (is_byte ? !may_join(context->function, bytes, access) : ends_run(bytes, instr))
            gather_words(context, job, bytes);
        if (is_byte)
            g_ptr_array_add(bytes, access);
    }
    gather_words(context, job, bytes);
}

static void rebase(Function *function, Access *access) {
    Operand *address = (Operand *)ir_address(access->instr);
    if (access == access->leader) {
        Builder builder = build_before(function, access->instr);
        access->base = build_copy(&builder, ir_register(function, address->reg)->type,
                                  operand_register(address->reg));
    }
    address->reg = access->leader->base.reg;
    address->number = access->offset;
}

// Loads take place where the first did, and stores where the last did.
static void merge(Function *function, const Word *word) {
    const Instr *low = word->lanes[0]->instr;
    bool stores = low->opcode == OP_ST;
    Instr *place = (stores ? word->last : word->first)->instr;
    Operand operands[LANES + 1], *data = operands + stores;
    operands[stores ? 0 : LANES] = *ir_address(low);
    for (unsigned lane = 0; lane < LANES; lane++) {
        Type type = ir_register(function, access_datum(word->lanes[lane]->instr)->reg)->type;
        data[lane] = operand_register(ir_register_new(function, type_of_bits(type_bits(type))));
        data[lane].form = FORM_VECTOR;
        data[lane].slot = stores;
    }
    const char *text = low->mnemonic->text, *type = strrchr(text, '.');
    g_autofree char *widened = g_strdup_printf("%.*s.v4%s", (int)(type - text), text, type);
    Instr *vector =
        ir_instr_new(function, ir_mnemonic(function->module, widened), operands, LANES + 1);
    ir_take_origin(vector, place);
    ir_insert(place->block, stores ? place->next : place, vector);
    for (unsigned lane = 0; lane < LANES; lane++) {
        Instr *byte = word->lanes[lane]->instr;
        Builder builder = build_before(function, byte);
        RegId own = access_datum(byte)->reg;
        build_move(&builder, stores ? data[lane].reg : own,
                   operand_register(stores ? own : data[lane].reg));
        ir_remove(byte);
    }
}

static void rewrite(Function *function, void *data) {
    const Job *job = data;
    FOR_EACH_IN (Word, word, job->words)
        word->first->leader->is_rebased = true;
    FOR_EACH_IN (Access, access, job->accesses)
        if (access->leader->is_rebased)
            rebase(function, access);
    FOR_EACH_IN (Word, word, job->words)
        merge(function, word);
}

static void run(PassContext *context) {
    Instr site;
    if (!context->function->versions || !pass_whole_function(context, &site))
        return;
    Job job = {g_ptr_array_new(), g_ptr_array_new()};
    pass_own(context, job.accesses, (GDestroyNotify)g_ptr_array_unref);
    pass_own(context, job.words, (GDestroyNotify)g_ptr_array_unref);
    analyses_values(&context->analyses);
    const Cfg *cfg = analyses_cfg(&context->analyses);
    for (unsigned i = 0; i < cfg->count; i++)
        survey(context, &job, cfg->preorder[i]);
    unsigned groups = job.words->len;
    FOR_EACH_IN (Access, access, job.accesses)
        groups += access->is_rebased;
    if (!groups)
        return;
    Candidate candidate = pass_candidate(context, &site, 0, 0);
    candidate.is_implied = true;
    if (pass_decide(context, &candidate, "%u group%s of accesses could share an address", groups,
                    groups == 1 ? "" : "s"))
        pass_schedule(context, rewrite, &job, sizeof job);
}

const Pass pass_merge_accesses = {
    .name = "merge-accesses",
    .part_of = "specialize-launch",
    .summary = "gives neighbouring accesses one address, and makes vectors of bytes",
    .run = run,
    .spans_versions = true,
    .follows = true,
};
