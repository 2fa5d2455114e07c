// Versions for a plan, made from the launch that a test is going to run.
#pragma once

#include "passes/framework/plan.h"
#include "tests/interpreter/interpreter.h"

// Gives the plan the strongest version that the tuner would propose, if there is one.
void add_proposed_version(Plan *plan, const Function *kernel, const Trial *trial);
// Gives it up to three. Each holds for the launch, or fails by one fact and as narrowly as can be.
void add_random_versions(Plan *plan, GRand *random, const Function *kernel, const Trial *trial);
