#include "ir/mnemonic.h"

#include <glib.h>
#include <string.h>

typedef struct {
    const char *name;
    unsigned operand_counts;
    ResultKind result;
    unsigned effects;
    unsigned cost;
    const char *modifiers;
} OpcodeRow;

static const OpcodeRow opcodes[OP_COUNT] = {
#define OPCODE(id, name, operands, result, effects, cost, modifiers)                               \
    {name, operands, RESULT_##result, effects, cost, modifiers},
#include "ir/opcodes.def"
};

static const struct {
    const char *name;
    unsigned bits;
} types[TYPE_COUNT] = {
    {"", 0},        {"pred", 1}, {"b8", 8},     {"b16", 16}, {"b32", 32},   {"b64", 64},
    {"b128", 128},  {"u8", 8},   {"u16", 16},   {"u32", 32}, {"u64", 64},   {"s8", 8},
    {"s16", 16},    {"s32", 32}, {"s64", 64},   {"f16", 16}, {"f16x2", 32}, {"bf16", 16},
    {"bf16x2", 32}, {"f32", 32}, {"f32x2", 64}, {"f64", 64},
};

// What a modifier means wherever its opcode allows it.
static const struct {
    const char *words;
    unsigned modifier;
    unsigned effects;
} meanings[] = {
    {"lo", MOD_LO, 0},
    {"hi", MOD_HI, 0},
    {"wide", MOD_WIDE, 0},
    {"sat", MOD_SAT, 0},
    {"ftz", MOD_FTZ, 0},
    {"rn", MOD_RN, 0},
    {"rz rm rp", MOD_DIRECTED, 0},
    {"approx full", MOD_APPROX, 0},
    {"nc", MOD_NC, 0},
    {"uni", MOD_UNI, 0},
    {"and or xor", MOD_COMBINES, 0},
    {"to", MOD_TO, 0},
    {"sync", MOD_SYNC, 0},
    {"idx", MOD_IDX, 0},
    {"aligned", MOD_OTHER, EFFECT_ALIGNED},
    {"cc cv lu", MOD_OTHER, EFFECT_STAYS},
    {"volatile relaxed acquire release acq_rel mmio", MOD_OTHER, EFFECT_ORDERS | EFFECT_STAYS},
};

// The modifiers that each bring an operand with them.
static const char *const further_operands[OP_COUNT] = {
    [OP_SETP] = "and or xor",         [OP_SET] = "and or xor",    [OP_LOP3] = "and or",
    [OP_LD] = "L2::cache_hint",       [OP_ST] = "L2::cache_hint", [OP_RED] = "L2::cache_hint",
    [OP_ATOM] = "cas L2::cache_hint", [OP_VOTE] = "sync",         [OP_SHFL] = "sync",
};

static const char *const comparisons[] = {
    [COMPARE_NONE] = "",    [COMPARE_EQ] = "eq",    [COMPARE_NE] = "ne",    [COMPARE_LT] = "lt lo",
    [COMPARE_LE] = "le ls", [COMPARE_GT] = "gt hi", [COMPARE_GE] = "ge hs",
};

// `list` is split at `separator`; an entry that ends in * matches any word that it starts.
static bool listed(const char *list, char separator, const char *word, size_t length) {
    while (*list) {
        size_t size = (size_t)(strchrnul(list, separator) - list);
        if (size && list[size - 1] == '*' ? length >= size - 1 && !memcmp(list, word, size - 1)
                                          : length == size && !memcmp(list, word, size))
            return true;
        list += size + (list[size] != '\0');
    }
    return false;
}

bool mnemonic_has(const Mnemonic *mnemonic, const char *modifier) {
    return listed(strchrnul(mnemonic->text, '.'), '.', modifier, strlen(modifier));
}

static Opcode find_opcode(const Mnemonic *mnemonic, size_t length) {
    for (Opcode opcode = OP_CALL; opcode < OP_COUNT; opcode++) {
        const char *name = opcodes[opcode].name;
        if (!strncmp(name, mnemonic->text, length) &&
            (name[length] == '\0' ||
             (name[length] == '.' && mnemonic_has(mnemonic, name + length + 1))))
            return opcode;
    }
    return OP_OPAQUE;
}

static bool decode_modifier(Mnemonic *mnemonic, const char *word, size_t length) {
    Type type = type_named(word, length);
    Space space = space_named(word, length);
    if (type != TYPE_NONE) {
        mnemonic->source_type = type;
        if (mnemonic->type == TYPE_NONE)
            mnemonic->type = type;
        return true;
    }
    if (space != SPACE_GENERIC) {
        mnemonic->space = space;
        return true;
    }
    if (listed("v2 v4 v8", ' ', word, length)) {
        mnemonic->vector = (unsigned)(word[1] - '0');
        return true;
    }
    if (!listed(opcodes[mnemonic->opcode].modifiers, ' ', word, length))
        return false;
    const char *further = further_operands[mnemonic->opcode];
    if (further && listed(further, ' ', word, length))
        mnemonic->further_operands++;
    // A sparse mma also takes the metadata and its selector.
    if (mnemonic->opcode == OP_MMA && listed("sp sp::*", ' ', word, length))
        mnemonic->further_operands += 2;
    if (mnemonic->opcode == OP_SETP || mnemonic->opcode == OP_SET)
        for (Compare compare = COMPARE_EQ; compare <= COMPARE_GE; compare++)
            if (listed(comparisons[compare], ' ', word, length)) {
                mnemonic->compare = compare;
                return true;
            }
    for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++)
        if (listed(meanings[i].words, ' ', word, length)) {
            mnemonic->modifiers |= meanings[i].modifier;
            mnemonic->effects |= meanings[i].effects;
            return true;
        }
    mnemonic->modifiers |= MOD_OTHER;
    return true;
}

void mnemonic_decode(Mnemonic *mnemonic) {
    const char *end = strchrnul(mnemonic->text, '.');
    *mnemonic = (Mnemonic){.text = mnemonic->text, .vector = 1};
    mnemonic->opcode = find_opcode(mnemonic, (size_t)(end - mnemonic->text));
    while (*end && mnemonic->opcode != OP_OPAQUE) {
        const char *word = end + 1;
        end = strchrnul(word, '.');
        if (!decode_modifier(mnemonic, word, (size_t)(end - word)))
            mnemonic->opcode = OP_OPAQUE;
    }
    mnemonic->effects |= opcodes[mnemonic->opcode].effects;
}

bool mnemonic_takes(const Mnemonic *mnemonic, unsigned operands) {
    if (mnemonic->effects & EFFECT_OPAQUE)
        return true;
    unsigned counts = opcodes[mnemonic->opcode].operand_counts;
    unsigned plain = operands - mnemonic->further_operands;
    return plain < sizeof counts * CHAR_BIT && (counts >> plain & 1);
}

ResultKind opcode_result(Opcode opcode) {
    return opcodes[opcode].result;
}

unsigned opcode_effects(Opcode opcode) {
    return opcodes[opcode].effects;
}

unsigned opcode_cost(Opcode opcode) {
    return opcodes[opcode].cost;
}

Type type_named(const char *name, size_t length) {
    for (Type type = TYPE_PRED; type < TYPE_COUNT; type++)
        if (!strncmp(types[type].name, name, length) && types[type].name[length] == '\0')
            return type;
    return TYPE_NONE;
}

const char *type_name(Type type) {
    return types[type].name;
}

unsigned type_bits(Type type) {
    return types[type].bits;
}

bool type_is_integer(Type type) {
    return type >= TYPE_B8 && type <= TYPE_S64 && type != TYPE_B128;
}

bool type_is_signed(Type type) {
    return type >= TYPE_S8 && type <= TYPE_S64;
}

bool type_is_float(Type type) {
    return type >= TYPE_F16;
}

Type type_of_bits(unsigned bits) {
    for (Type type = TYPE_PRED; type <= TYPE_B128; type++)
        if (types[type].bits == bits)
            return type;
    return TYPE_NONE;
}

// shared::cluster is left out: it reaches other blocks' memory, so it must stay opaque.
Space space_named(const char *name, size_t length) {
    static const char *const names[] = {
        [SPACE_GLOBAL] = "global",
        [SPACE_SHARED] = "shared shared::cta",
        [SPACE_LOCAL] = "local",
        [SPACE_CONST] = "const",
        [SPACE_PARAM] = "param param::entry param::func",
    };
    for (Space space = SPACE_GLOBAL; space <= SPACE_PARAM; space++)
        if (listed(names[space], ' ', name, length))
            return space;
    return SPACE_GENERIC;
}
