#include "ir/features.h"

#include <string.h>

static const struct {
    const char *stem;
    unsigned version, sm;
} features[FEATURE_COUNT] = {
#define FEATURE(id, stem, version, sm) {stem, version, sm},
#include "ir/features.def"
};

Feature feature_of(const char *text) {
    text += strspn(text, " \t");
    Feature feature = 0;
    while (feature < FEATURE_COUNT &&
           (*text != *features[feature].stem || !g_str_has_prefix(text, features[feature].stem)))
        feature++;
    return feature;
}

bool feature_is_available(const Module *module, Feature feature) {
    return feature < FEATURE_COUNT && module->version >= features[feature].version &&
           module->sm >= features[feature].sm;
}

static const char *unavailable_in(const Module *module, const Instr *instr) {
    if (!feature_is_available(module, feature_of(instr->mnemonic->text)))
        return instr->mnemonic->text;
    // A name with no row has been copied from the function's own code.
    for (const Operand *operand = instr->operands; operand < instr->operands + instr->operand_count;
         operand++) {
        Feature feature = operand->kind == OPERAND_NAME ? feature_of(operand->text) : FEATURE_COUNT;
        if (feature < FEATURE_COUNT && !feature_is_available(module, feature))
            return operand->text;
    }
    return NULL;
}

const char *feature_find_unavailable(const Function *function) {
    const Module *module = function->module;
    if (function->added_max_registers && !feature_is_available(module, FEATURE_MAXNREG))
        return features[FEATURE_MAXNREG].stem;
    FOR_EACH_BLOCK (block, function) {
        Feature pragma = block->pragmas ? feature_of(block->pragmas) : FEATURE_COUNT;
        if (pragma < FEATURE_COUNT && !feature_is_available(module, pragma))
            return features[pragma].stem;
        FOR_EACH_INSTR (instr, block) {
            const char *text = instr->flags & INSTR_ADDED ? unavailable_in(module, instr) : NULL;
            if (text)
                return text;
        }
    }
    return NULL;
}
