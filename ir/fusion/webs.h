// Foresees which products ptxas fuses into their sums. ptxas 13 does so early, by these rules:
//
//   A loose product is fused into its uses, seen through mov and neg, if every one of them
//     - is a loose add or sub with the same type and .ftz, and reads the product once;
//     - is in the product's block, with no IEEE div, rcp or sqrt or 64-bit division in between.
//   Any other use, a selp, or a merge of paths keeps the product apart from all its uses.
//   Before that, ptxas promotes local memory to registers and folds what changes no bits.
//   A product of two constants is computed, and so rounded, first.
//   An add of two fusible products fuses its first operand.
//   div.approx, div.full and rcp.approx end in a loose product of their own, and so may a call.
#pragma once

#include "ir/analysis/foldable.h"

typedef enum {
    FATE_IRRELEVANT, // it reaches no sum
    FATE_APART,
    FATE_FUSED,
    FATE_UNWRITABLE, // we cannot tell, or PTX has no way to say it
} Fate;

// A product's flow into one operand of a loose add or sub.
typedef struct {
    Instr *sum;
    unsigned operand;
    bool negated;
    bool distant; // by a way that ptxas does not fuse across, unless it first folds that away
} Addend;

// A product and where it flows.
typedef struct {
    Instr *product;
    Fate fate;
    GArray *addends;
    unsigned first, last; // the stretch of Webs.code that the flow spans
    bool far_reaching;    // its fate may hang on code outside that stretch
    bool must_stay_loose; // ptxas drops it, or folds it into the product before it
} Web;

typedef struct {
    GPtrArray *code; // the function's instructions, in reverse postorder
    GArray *all;     // Web
} Webs;

Webs webs_find(const Cfg *cfg, const Foldable *foldable);
void webs_clear(Webs *webs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Webs, webs_clear)

// Whether it is a loose mul, or may end in one.
bool is_product(const Instr *instr);

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared
#define FOR_EACH_WEB(web, webs)                                                                    \
    for (Web *web = (Web *)(webs)->all->data;                                                      \
         web && web < (Web *)(webs)->all->data + (webs)->all->len; web++)
// NOLINTEND(bugprone-macro-parentheses)
