// What the estimator has found of each pass in each of the source's loops.
#pragma once

#include "ir/transform/reason.h"
#include "passes/framework/plan.h"

typedef struct {
    Reason objection;
    int8_t shifts[MAX_PARAMETERS]; // from the pass's own arguments, along the lists of choices
    float gain;
} PassAdvice;

typedef struct {
    PassAdvice passes[MAX_PASSES]; // by index
} LoopAdvice;

typedef struct {
    unsigned count;
    LoopAdvice loops[]; // as the Script numbers them
} Advice;

// It takes all that the passes find promising. Free it with g_free.
Advice *advice_new(unsigned loops);
Advice *advice_copy(const Advice *advice);

const PassAdvice *advice_on(const LoopAdvice *loop, const Pass *pass);
void advice_adjust(const LoopAdvice *loop, const Pass *pass, int *arguments);
