// Mnemonic text to Form.
#include <fenv.h>
#include <stdlib.h>
#include <string.h>

#include "tests/interpreter/program.h"

enum { MAX_WORDS = 16 };

typedef struct {
    char text[128];
    const char *at[MAX_WORDS];
    unsigned count;
} Words;

typedef struct {
    const char *word;
    unsigned flags, outcomes;
    int rounding;
    Combine combine;
    Space space;
} Meaning;

static const Meaning meanings[] = {
    {"global", .space = SPACE_GLOBAL},
    {"shared", .space = SPACE_SHARED},
    {"shared::cta", .space = SPACE_SHARED},
    {"local", .space = SPACE_LOCAL},
    {"const", .space = SPACE_CONST},
    {"param", .space = SPACE_PARAM},
    {"eq", .outcomes = IS_EQUAL},
    {"ne", .outcomes = IS_LESS | IS_GREATER},
    {"lt", .outcomes = IS_LESS},
    {"le", .outcomes = IS_LESS | IS_EQUAL},
    {"gt", .outcomes = IS_GREATER},
    {"ge", .outcomes = IS_GREATER | IS_EQUAL},
    {"lo", .outcomes = IS_LESS},
    {"ls", .outcomes = IS_LESS | IS_EQUAL},
    {"hi", .outcomes = IS_GREATER},
    {"hs", .outcomes = IS_GREATER | IS_EQUAL},
    {"equ", .outcomes = IS_UNORDERED | IS_EQUAL},
    {"neu", .outcomes = IS_UNORDERED | IS_LESS | IS_GREATER},
    {"ltu", .outcomes = IS_UNORDERED | IS_LESS},
    {"leu", .outcomes = IS_UNORDERED | IS_LESS | IS_EQUAL},
    {"gtu", .outcomes = IS_UNORDERED | IS_GREATER},
    {"geu", .outcomes = IS_UNORDERED | IS_GREATER | IS_EQUAL},
    {"num", .outcomes = IS_LESS | IS_EQUAL | IS_GREATER},
    {"nan", .outcomes = IS_UNORDERED},
    {"and", .combine = COMBINE_AND},
    {"or", .combine = COMBINE_OR},
    {"xor", .combine = COMBINE_XOR},
    {"rn", .flags = FLAG_ROUNDED},
    {"rz", .flags = FLAG_ROUNDED, .rounding = FE_TOWARDZERO},
    {"rm", .flags = FLAG_ROUNDED, .rounding = FE_DOWNWARD},
    {"rp", .flags = FLAG_ROUNDED, .rounding = FE_UPWARD},
    {"rni", .flags = FLAG_INTEGRAL},
    {"rzi", .flags = FLAG_INTEGRAL, .rounding = FE_TOWARDZERO},
    {"rmi", .flags = FLAG_INTEGRAL, .rounding = FE_DOWNWARD},
    {"rpi", .flags = FLAG_INTEGRAL, .rounding = FE_UPWARD},
    {"ftz", .flags = FLAG_FTZ},
    {"sat", .flags = FLAG_SAT},
    {"cc", .flags = FLAG_CARRY_OUT},
    {"uni", .flags = FLAG_UNI},
    {"to", .flags = FLAG_TO},
    {"trans", .flags = FLAG_TRANSPOSE},
    {"aligned", .flags = FLAG_ALIGNED},
    {"approx", .flags = FLAG_APPROXIMATE},
    {"full", .flags = FLAG_APPROXIMATE},
    {"volatile", .flags = FLAG_ORDERED},
    {"relaxed", .flags = FLAG_ORDERED},
    {"acquire", .flags = FLAG_ORDERED},
    {"release", .flags = FLAG_ORDERED},
    {"acq_rel", .flags = FLAG_ORDERED},
};

// Vector and matrix sizes follow from the operands; caches and scopes are not modelled.
static const char *const meaningless[] = {
    "v2", "v4", "x1", "x2", "x4", "nc",  "ca",  "cg",  "cs",   "lu",   "cv", "wb",
    "wt", "sc", "gl", "L1", "L2", "cta", "gpu", "sys", "sync", "weak", NULL,
};

static bool split(Words *words, const char *text) {
    if (g_strlcpy(words->text, text, sizeof words->text) >= sizeof words->text)
        return false;
    char *rest = words->text;
    for (words->count = 0; rest && words->count < MAX_WORDS; words->count++)
        words->at[words->count] = strsep(&rest, ".");
    return !rest;
}

static bool decode_type(const char *word, Scalar *type) {
    static const struct {
        const char *word;
        Scalar type;
    } named[] = {{"pred", {1, KIND_UNSIGNED}},
                 {"bf16", {16, KIND_BRAIN_FLOAT}},
                 {"f16x2", {32, KIND_FLOAT_PAIR}},
                 {"bf16x2", {32, KIND_BRAIN_FLOAT_PAIR}}};
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
        if (g_str_equal(word, named[i].word)) {
            *type = named[i].type;
            return true;
        }
    if (!word[0] || !strchr("busf", word[0]))
        return false;
    char *end = NULL;
    unsigned long bits = strtoul(word + 1, &end, 10);
    if (*end || bits < 8 || bits > 64)
        return false;
    ScalarKind kind = word[0] == 's' ? KIND_SIGNED : word[0] == 'f' ? KIND_FLOAT : KIND_UNSIGNED;
    *type = (Scalar){(uint8_t)bits, (uint8_t)kind};
    return true;
}

// The set of the mnemonic's words that the row names; 0 if the mnemonic lacks one.
static unsigned named_words(const Semantics *row, const Words *words) {
    Words wanted;
    if (row->words[0] != words->at[0][0] || !split(&wanted, row->words) ||
        !g_str_equal(wanted.at[0], words->at[0]))
        return 0;
    unsigned named = 1;
    for (unsigned w = 1; w < wanted.count; w++) {
        unsigned i = 1;
        while (i < words->count && !g_str_equal(wanted.at[w], words->at[i]))
            i++;
        if (i == words->count)
            return 0;
        named |= 1U << i;
    }
    return named;
}

static unsigned choose_semantics(Form *form, const Words *words) {
    const Semantics *const tables[] = {integer_semantics,    float_semantics,  memory_semantics,
                                       collective_semantics, matrix_semantics, control_semantics};
    unsigned highest = KIND_UNSIGNED;
    for (unsigned i = 0; i < form->type_count; i++)
        highest = MAX(highest, form->types[i].kind);
    Domain domain = highest >= KIND_FLOAT ? ON_FLOATS : ON_INTEGERS;
    for (size_t t = 0; t < G_N_ELEMENTS(tables); t++)
        for (const Semantics *row = tables[t]; row->words; row++) {
            // Only arithmetic knows pairs.
            bool fits =
                row->domain == domain || (row->domain == ON_ANY && highest < KIND_FLOAT_PAIR);
            unsigned named = fits ? named_words(row, words) : 0;
            if (named) {
                form->semantics = row;
                return named;
            }
        }
    return 0;
}

static bool apply_modifier(Form *form, const char *word) {
    for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++) {
        const Meaning *meaning = &meanings[i];
        if (meaning->word[0] != word[0] || !g_str_equal(meaning->word, word))
            continue;
        form->flags |= meaning->flags;
        form->outcomes |= meaning->outcomes;
        form->rounding = meaning->rounding ? meaning->rounding : form->rounding;
        form->combine = meaning->combine ? meaning->combine : form->combine;
        form->space = meaning->space ? meaning->space : form->space;
        return true;
    }
    return g_strv_contains(meaningless, word) || g_str_has_prefix(word, "L1::") ||
           g_str_has_prefix(word, "L2::");
}

Form form_decode(const char *mnemonic) {
    Form form = {.rounding = FE_TONEAREST};
    Words words;
    if (!split(&words, mnemonic))
        return form;
    unsigned understood = 0;
    for (unsigned i = 1; i < words.count && form.type_count < G_N_ELEMENTS(form.types); i++)
        if (decode_type(words.at[i], &form.types[form.type_count])) {
            form.type_count++;
            understood |= 1U << i;
        }
    understood |= choose_semantics(&form, &words);
    if (g_str_equal(words.at[0], "atom") || g_str_equal(words.at[0], "red"))
        form.flags |= FLAG_ORDERED;
    if (g_str_equal(words.at[0], "bar"))
        form.flags |= FLAG_ALIGNED;
    for (unsigned i = 1; i < words.count; i++)
        if (!apply_modifier(&form, words.at[i]) && !(understood >> i & 1))
            form.semantics = NULL;
    return form;
}
