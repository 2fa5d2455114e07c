#include "passes/framework/advice.h"

Advice *advice_new(unsigned loops) {
    Advice *advice = g_malloc0(sizeof *advice + loops * sizeof(LoopAdvice));
    advice->count = loops;
    return advice;
}

Advice *advice_copy(const Advice *advice) {
    return g_memdup2(advice, sizeof *advice + advice->count * sizeof(LoopAdvice));
}

const PassAdvice *advice_on(const LoopAdvice *loop, const Pass *pass) {
    return &loop->passes[pass_index(pass)];
}

void advice_adjust(const LoopAdvice *loop, const Pass *pass, int *arguments) {
    for (unsigned p = 0; p < pass_parameter_count(pass); p++) {
        const Parameter *parameter = &pass->parameters[p];
        int last = (int)parameter->choice_count - 1, at = 0;
        while (at < last && parameter->choices[at] < arguments[p])
            at++;
        at += advice_on(loop, pass)->shifts[p];
        arguments[p] = parameter->choices[CLAMP(at, 0, last)];
    }
}
