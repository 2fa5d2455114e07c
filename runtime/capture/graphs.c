#include "runtime/capture/graphs.h"

#include <string.h>

// Should the driver make the copy wait for the graph after all, the gate gives way.
enum { SECONDS_TO_BE_NOTICED = 5, SECONDS_TO_COPY = 20, BYTES_A_SECOND = 64 << 20 };
enum { POLL_MICROSECONDS = 2000 };

typedef enum { GATE_OPEN, GATE_SHUT, GATE_REACHED, GATE_SERVED } GateState;

// Never freed: a graph that is destroyed may still be running.
typedef struct {
    Graphs *graphs;
    GateState state;
    gint64 patience; // in microseconds, once it is being served
} Gate;

typedef struct {
    void *handle;          // in the graph that was instantiated
    LaunchRequest request; // has no arguments if it is not a kernel's node, or not understood
    Layout *child;
    Gate *gate; // may be NULL
    bool is_disabled;
} Node;

struct Layout {
    GArray *nodes;     // Node
    GPtrArray *gates;  // their nodes, until it is settled
    Layout *to_update; // may be NULL
};

struct Graphs {
    Recorder *recorder;
    const Driver *driver;
    GMutex lock; // for `layouts` and all gates. An executable graph is for one thread at a time
    GCond change;
    GHashTable *layouts; // CUgraphExec -> Layout
    GSList *gates;
};

typedef struct {
    Gate *gate;
    Claim *claim;
} Stop;

struct Passage {
    void *stream, *copying_stream;
    GArray *stops; // Stop
};

#define LOCK(graphs)                                                                               \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(graphs)->lock)

static Node *node_at(const Layout *layout, unsigned index) {
    return layout && index < layout->nodes->len ? &g_array_index(layout->nodes, Node, index) : NULL;
}

// NOLINTBEGIN(misc-no-recursion): as deep as the program has nested its graphs
static void layout_free(void *data) {
    Layout *layout = data;
    if (!layout)
        return;
    for (unsigned i = 0; i < layout->nodes->len; i++) {
        launch_request_clear(&node_at(layout, i)->request);
        layout_free(node_at(layout, i)->child);
    }
    g_array_unref(layout->nodes);
    g_ptr_array_unref(layout->gates);
    g_free(layout);
}

Graphs *graphs_new(Recorder *recorder, const Driver *driver) {
    Graphs *graphs = g_new0(Graphs, 1);
    graphs->recorder = recorder;
    graphs->driver = driver;
    graphs->layouts = g_hash_table_new_full(NULL, NULL, NULL, layout_free);
    return graphs;
}

static Layout *layout_of(Graphs *graphs, void *executable) {
    LOCK(graphs);
    return g_hash_table_lookup(graphs->layouts, executable);
}

static Node *find_node(const Layout *layout, void *handle) {
    Node *found = NULL;
    for (unsigned i = 0; !found && node_at(layout, i); i++)
        found = node_at(layout, i)->handle == handle ? node_at(layout, i)
                                                     : find_node(node_at(layout, i)->child, handle);
    return found;
}

// Runs on a thread of the driver's, which may not call the driver.
static void pass_gate(void *data) {
    Gate *gate = data;
    Graphs *graphs = gate->graphs;
    LOCK(graphs);
    if (gate->state != GATE_SHUT)
        return;
    gate->state = GATE_REACHED;
    g_cond_broadcast(&graphs->change);
    gint64 since = g_get_monotonic_time();
    for (GateState seen = GATE_REACHED; gate->state != GATE_OPEN;) {
        since = gate->state == seen ? since : g_get_monotonic_time();
        seen = gate->state;
        gint64 patience =
            seen == GATE_SERVED ? gate->patience : (gint64)SECONDS_TO_BE_NOTICED * G_USEC_PER_SEC;
        if (!g_cond_wait_until(&graphs->change, &graphs->lock, since + patience) &&
            gate->state == seen)
            gate->state = GATE_OPEN;
    }
}

static void insert_gate(const Driver *driver, void *graph, const Node *node, GPtrArray *gates) {
    size_t count = 0;
    driver->cuGraphNodeGetDependencies(node->handle, NULL, NULL, &count);
    g_autofree void **before = g_new(void *, count + 1);
    g_autofree CUgraphEdgeData *edges = g_new0(CUgraphEdgeData, count + 1);
    const CUDA_HOST_NODE_PARAMS call = {pass_gate, node->gate};
    void *added = NULL;
    if ((count && driver->cuGraphNodeGetDependencies(node->handle, before, edges, &count)) ||
        driver->cuGraphAddHostNode(&added, graph, count ? before : NULL, count, &call))
        return;
    g_ptr_array_add(gates, added);
    driver->cuGraphAddDependencies(graph, &added, &node->handle, NULL, 1);
}

static void read_parameters(const Driver *driver, Node *node,
                            const CUDA_KERNEL_NODE_PARAMS_v2 *given) {
    LaunchRequest request = {.handle = given->func ? (void *)given->func : (void *)given->kern,
                             LAUNCH_SHAPE_OF(given)};
    launch_request_complete(&request, driver, given->kernelParams, given->extra);
    if (node->request.arguments) {
        memcpy(request.cluster, node->request.cluster, sizeof request.cluster);
        request.carveout = node->request.carveout;
        request.cluster_policy = node->request.cluster_policy;
        request.cooperative = node->request.cooperative;
    }
    launch_request_clear(&node->request);
    node->request = request;
}

static void read_kernel_node(const Driver *driver, Node *node) {
    CUDA_KERNEL_NODE_PARAMS_v2 given = {0};
    if (driver->cuGraphKernelNodeGetParams(node->handle, &given))
        return;
    read_parameters(driver, node, &given);
    for (unsigned i = 0; i < LAUNCH_REQUEST_ATTRIBUTES; i++) {
        CUlaunchAttributeValue value = {0};
        if (!driver->cuGraphKernelNodeGetAttribute(node->handle, (int)launch_request_attribute(i),
                                                   &value))
            launch_request_set(&node->request, launch_request_attribute(i), &value);
    }
}

// `counts` has the gates so far of each kernel and shape.
static Gate *gate_for(Graphs *graphs, const LaunchRequest *request, GHashTable *counts) {
    unsigned most = 0;
    if (!counts || !request->arguments || !recorder_wants(graphs->recorder, request, &most))
        return NULL;
    char *key = g_strdup_printf("%p %u %u %u", request->kernel.function, request->grid[0],
                                request->grid[1], request->grid[2]);
    unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key));
    g_hash_table_insert(counts, key, GUINT_TO_POINTER(count + 1));
    if (count >= most)
        return NULL;
    LOCK(graphs);
    graphs->gates =
        g_slist_prepend(graphs->gates, g_memdup2(&(Gate){.graphs = graphs}, sizeof(Gate)));
    return graphs->gates->data;
}

// An update must have the topology of the first graph, so it gets gates wherever `model` has them.
static Layout *lay_out(Graphs *graphs, void *graph, Layout *model, GHashTable *counts) {
    const Driver *driver = graphs->driver;
    Layout *layout = g_new(Layout, 1);
    *layout = (Layout){g_array_new(false, true, sizeof(Node)), g_ptr_array_new(), model};
    size_t count = 0;
    driver->cuGraphGetNodes(graph, NULL, &count);
    g_autofree void **handles = g_new(void *, count + 1);
    if (!count || driver->cuGraphGetNodes(graph, handles, &count))
        return layout;
    g_array_set_size(layout->nodes, (unsigned)count);
    for (unsigned i = 0; i < count; i++) {
        Node *node = node_at(layout, i);
        const Node *twin = node_at(model, i);
        int type = CU_GRAPH_NODE_TYPE_EMPTY;
        void *child = NULL;
        node->handle = handles[i];
        driver->cuGraphNodeGetType(node->handle, &type);
        if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
            !driver->cuGraphChildGraphNodeGetGraph(node->handle, &child))
            node->child = lay_out(graphs, child, twin ? twin->child : NULL, counts);
        if (type != CU_GRAPH_NODE_TYPE_KERNEL)
            continue;
        read_kernel_node(driver, node);
        node->gate = twin ? twin->gate : gate_for(graphs, &node->request, counts);
        if (node->gate)
            insert_gate(driver, graph, node, layout->gates);
    }
    return layout;
}

Layout *graphs_lay_out(Graphs *graphs, void *graph, bool may_have_gates) {
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return lay_out(graphs, graph, NULL, may_have_gates ? counts : NULL);
}

Layout *graphs_lay_out_alike(Graphs *graphs, void *graph, void *executable, void *child) {
    Layout *model = layout_of(graphs, executable);
    const Node *node = child ? find_node(model, child) : NULL;
    if (child)
        model = node ? node->child : NULL;
    return model ? lay_out(graphs, graph, model, NULL) : NULL;
}

// The nodes of an executable graph keep their first handles, and whether they are enabled.
static void settle(const Driver *driver, Layout *layout, bool has_worked) {
    for (unsigned i = 0; i < layout->gates->len; i++)
        driver->cuGraphDestroyNode(layout->gates->pdata[i]);
    g_ptr_array_set_size(layout->gates, 0);
    for (unsigned i = 0; i < layout->nodes->len; i++) {
        Node *node = node_at(layout, i), *old = node_at(layout->to_update, i);
        if (node->child)
            settle(driver, node->child, has_worked);
        if (old && has_worked) {
            launch_request_clear(&old->request);
            old->request = node->request;
            node->request.arguments = NULL;
        }
    }
}

void graphs_settle(Graphs *graphs, Layout *layout, void *executable) {
    if (!layout)
        return;
    settle(graphs->driver, layout, executable);
    LOCK(graphs);
    if (executable && !layout->to_update)
        g_hash_table_insert(graphs->layouts, executable, layout);
    else
        layout_free(layout);
}

void graphs_see_parameters(Graphs *graphs, void *executable, void *handle,
                           const CUDA_KERNEL_NODE_PARAMS_v2 *parameters) {
    Node *node = find_node(layout_of(graphs, executable), handle);
    if (node)
        read_parameters(graphs->driver, node, parameters);
}

void graphs_see_enabling(Graphs *graphs, void *executable, void *handle, bool is_enabled) {
    Node *node = find_node(layout_of(graphs, executable), handle);
    if (node)
        node->is_disabled = !is_enabled;
}

void graphs_see_destruction(Graphs *graphs, void *executable) {
    LOCK(graphs);
    g_hash_table_remove(graphs->layouts, executable);
}

static void claim_nodes(Graphs *graphs, const Layout *layout, GArray *stops) {
    for (unsigned i = 0; node_at(layout, i); i++) {
        const Node *node = node_at(layout, i);
        claim_nodes(graphs, node->child, stops);
        Stop stop = {node->gate, NULL};
        if (node->request.arguments && !node->is_disabled)
            stop.claim = recorder_see_launch(graphs->recorder, &node->request, node->gate);
        if (stop.claim)
            g_array_append_val(stops, stop);
    }
}
// NOLINTEND(misc-no-recursion)

Passage *graphs_begin_launch(Graphs *graphs, void *executable, void *stream) {
    g_autoptr(GArray) stops = g_array_new(false, false, sizeof(Stop));
    claim_nodes(graphs, layout_of(graphs, executable), stops);
    if (!stops->len)
        return NULL;
    Passage *passage = g_new(Passage, 1);
    *passage = (Passage){.stream = stream, .stops = g_steal_pointer(&stops)};
    graphs->driver->cuStreamCreate(&passage->copying_stream, CU_STREAM_NON_BLOCKING);
    // An earlier launch must not come to the gates.
    graphs->driver->cuStreamSynchronize(stream);
    LOCK(graphs);
    for (unsigned i = 0; passage->copying_stream && i < passage->stops->len; i++)
        g_array_index(passage->stops, Stop, i).gate->state = GATE_SHUT;
    return passage;
}

// Takes from the passage a stop at which the graph waits; one with no claim if none came soon.
static Stop next_stop(Graphs *graphs, Passage *passage) {
    LOCK(graphs);
    gint64 until = g_get_monotonic_time() + POLL_MICROSECONDS;
    do {
        for (unsigned i = 0; i < passage->stops->len; i++) {
            Stop stop = g_array_index(passage->stops, Stop, i);
            if (stop.gate->state != GATE_REACHED)
                continue;
            stop.gate->state = GATE_SERVED;
            stop.gate->patience =
                (SECONDS_TO_COPY + (gint64)(claim_bytes(stop.claim) / BYTES_A_SECOND)) *
                G_USEC_PER_SEC;
            g_cond_broadcast(&graphs->change);
            g_array_remove_index(passage->stops, i);
            return stop;
        }
    } while (g_cond_wait_until(&graphs->change, &graphs->lock, until));
    return (Stop){0};
}

// Says whether the gate was still holding the graph up.
static bool open_gate(Graphs *graphs, Gate *gate) {
    LOCK(graphs);
    bool has_held = gate->state == GATE_SERVED;
    gate->state = GATE_OPEN;
    g_cond_broadcast(&graphs->change);
    return has_held;
}

void graphs_end_launch(Graphs *graphs, Passage *passage, bool was_launched) {
    static const char *const missed = "its graph could not be held up";
    if (!passage)
        return;
    while (was_launched && passage->stops->len) {
        Stop stop = next_stop(graphs, passage);
        if (stop.claim) {
            claim_copy(stop.claim, passage->copying_stream);
            recorder_settle(graphs->recorder, stop.claim,
                            open_gate(graphs, stop.gate) ? NULL : missed);
        } else if (graphs->driver->cuStreamQuery(passage->stream) != DRIVER_NOT_READY) {
            break;
        }
    }
    for (unsigned i = 0; i < passage->stops->len; i++) {
        Stop stop = g_array_index(passage->stops, Stop, i);
        open_gate(graphs, stop.gate);
        recorder_settle(graphs->recorder, stop.claim, missed);
    }
    if (passage->copying_stream)
        graphs->driver->cuStreamDestroy(passage->copying_stream);
    g_array_unref(passage->stops);
    g_free(passage);
}
