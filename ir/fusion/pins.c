#include "ir/fusion/pins.h"

#include "ir/build.h"
#include "ir/features.h"

#include <string.h>

static const char *fma_for(const Builder *builder, const Instr *sum) {
    unsigned modifiers = sum->mnemonic->modifiers;
    g_autofree char *stem = g_strconcat("fma.rn", modifiers & MOD_FTZ ? ".ftz" : "",
                                        modifiers & MOD_SAT ? ".sat" : "", NULL);
    return build_typed(builder, stem, sum->mnemonic->type);
}

bool pins_can_fuse(Function *function, const Web *web) {
    Builder builder = build_before(function, web->product);
    const char *negation = build_typed(&builder, "neg", web->product->mnemonic->type);
    const Instr *sum = g_array_index(web->addends, Addend, 0).sum;
    return feature_is_available(function->module, feature_of(negation)) &&
           feature_is_available(function->module, feature_of(fma_for(&builder, sum)));
}

static Operand negate_if(const Builder *builder, bool negate, Type type, Operand operand) {
    return negate ? BUILD_RESULT(builder, build_moved_as(type), build_typed(builder, "neg", type),
                                 operand)
                  : operand;
}

void pins_fuse(Function *function, const Web *web) {
    Type type = web->product->mnemonic->type;
    Builder builder = build_before(function, web->product);
    Operand factors[2];
    for (int i = 0; i < 2; i++) {
        factors[i] = web->product->operands[i + 1];
        if (factors[i].kind == OPERAND_REGISTER)
            factors[i] = build_copy(&builder, build_moved_as(type), factors[i]);
    }
    for (unsigned i = 0; i < web->addends->len; i++) {
        Addend addend = g_array_index(web->addends, Addend, i);
        Instr *sum = addend.sum;
        bool subtracts = sum->opcode == OP_SUB, second = addend.operand == 2;
        builder = build_before(function, sum);
        Operand factor =
            negate_if(&builder, addend.negated != (subtracts && second), type, factors[1]);
        Operand other =
            negate_if(&builder, subtracts && !second, type, sum->operands[second ? 1 : 2]);
        Instr *fma =
            BUILD(&builder, fma_for(&builder, sum), sum->operands[0], factors[0], factor, other);
        // It is the sum in another spelling, and its machine code is compared with the sum's.
        fma->flags = sum->flags;
        ir_remove(sum);
    }
}

void pins_round(Function *function, Instr *instr) {
    const char *text = instr->mnemonic->text;
    int stem = (int)strcspn(text, ".");
    g_autofree char *rounded = g_strdup_printf("%.*s.rn%s", stem, text, text + stem);
    instr->mnemonic = ir_mnemonic(function->module, rounded);
}
