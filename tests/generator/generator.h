// Random kernels with defined behaviour, aimed at the passes, each with a launch.
#pragma once

#include "tests/generator/grammar.h"
#include "tests/interpreter/interpreter.h"

#define GENERATED_KERNEL "random"

Grammar *generator_grammar(void);
// The same seed always gives the same text and the same launch.
char *generate_kernel(const Grammar *grammar, uint32_t seed, Trial **trial);
