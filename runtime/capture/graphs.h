// The kernel nodes of CUDA graphs. A node's input exists only while the graph runs, so a *gate*, a
// host node, is put before it: that holds the graph up while the launching thread copies memory.
// Gates are in the executable graph only, and let it pass at once unless a launch is wanted.
#pragma once

#include "runtime/capture/recorder.h"

typedef struct Graphs Graphs;
Graphs *graphs_new(Recorder *recorder, const Driver *driver);

// A graph that has its gates for the length of one call to the driver.
typedef struct Layout Layout;
// For instantiating; no gates unless `may_have_gates`.
Layout *graphs_lay_out(Graphs *graphs, void *graph, bool may_have_gates);
// For updating `executable`, or if `child` is given that node of it. May be NULL.
Layout *graphs_lay_out_alike(Graphs *graphs, void *graph, void *executable, void *child);
// Takes the gates out again, and the layout. `executable` is NULL if the call has failed.
void graphs_settle(Graphs *graphs, Layout *layout, void *executable);

void graphs_see_parameters(Graphs *graphs, void *executable, void *handle,
                           const CUDA_KERNEL_NODE_PARAMS_v2 *parameters);
void graphs_see_enabling(Graphs *graphs, void *executable, void *handle, bool is_enabled);
void graphs_see_destruction(Graphs *graphs, void *executable);

// One launch of a graph, in which some nodes are to be kept.
typedef struct Passage Passage;
// Before the launch. May be NULL.
Passage *graphs_begin_launch(Graphs *graphs, void *executable, void *stream);
// After it: serves the gates as the graph comes to them, and frees `passage`.
void graphs_end_launch(Graphs *graphs, Passage *passage, bool was_launched);
