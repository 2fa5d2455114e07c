// Profiles a kernel by running a copy of it that counts what its warps do.
#pragma once

#include "engine/formats/profile.h"
#include "runtime/replay/worker.h"
#include "toolchain/ptxas.h"

// The variable that holds the counters, as INSTRUMENT_SHARDS equal arrays of 64-bit words.
#define INSTRUMENT_VARIABLE "__ptxopt_counters"
enum { INSTRUMENT_SHARDS = 32 };

// The module's text with the counting copy in place of `kernel`. `registers` is what the original
// takes; the copy is held to it, so that it fits every launch.
GString *instrument_module(const Function *kernel, unsigned registers, GError **error);
// Makes a profile of the counters that `launches` (GBytes) left.
KernelProfile *instrument_read(const Function *kernel, const GPtrArray *launches);

// The first step, up to machine code.
GBytes *instrument_assemble(const Ptxas *ptxas, const Function *kernel, unsigned registers,
                            GError **error);
// The runs, and the second step. `launches` holds indexes for `worker`.
KernelProfile *instrument_run(Worker *worker, GBytes *cubin, const Function *kernel,
                              const GArray *launches, GError **error);
