// Graphs of kernel and host nodes for the mock driver. One runs at a time, on a thread of its own.
#include <glib.h>
#include <string.h>

#include "tests/runtime/mock_driver.h"

// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)

enum { MOST_NODES = 16, MOST_ARGUMENTS = 8 };

struct CUgraphNode_st {
    CUgraph graph;
    bool is_there;
    unsigned before; // a bit for each node that it waits for
    CUDA_HOST_NODE_PARAMS host;
    CUDA_KERNEL_NODE_PARAMS kernel;
    uint64_t values[MOST_ARGUMENTS];
    void *arguments[MOST_ARGUMENTS];
};

struct CUgraph_st {
    struct CUgraphNode_st nodes[MOST_NODES];
    unsigned count;
};

static struct {
    struct CUgraph_st graph, executable;
    GThread *runner;
    int is_running;
} mock;

static unsigned index_of(CUgraphNode node) {
    return (unsigned)(node - node->graph->nodes);
}

static CUgraphNode add_node(CUgraph graph, const CUgraphNode *before, size_t count) {
    CUgraphNode node = &graph->nodes[graph->count++];
    *node = (struct CUgraphNode_st){.graph = graph, .is_there = true};
    for (size_t i = 0; i < count; i++)
        node->before |= 1U << index_of(before[i]);
    return node;
}

static void set_kernel(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel) {
    size_t offset = 0, bytes = 0;
    for (size_t i = 0; !cuFuncGetParamInfo(kernel->func, i, &offset, &bytes); i++)
        node->arguments[i] = memcpy(&node->values[i], kernel->kernelParams[i], bytes);
    node->kernel = *kernel;
    node->kernel.kernelParams = node->arguments;
}

static void list_nodes(CUgraph graph, unsigned wanted, CUgraphNode *nodes, size_t *count) {
    *count = 0;
    for (unsigned i = 0; i < graph->count; i++) {
        if (!graph->nodes[i].is_there || !(wanted >> i & 1))
            continue;
        if (nodes)
            nodes[*count] = &graph->nodes[i];
        ++*count;
    }
}

static void *run_graph(void *data) {
    CUgraph graph = data;
    for (unsigned done = 0, i = 0; done != (1U << graph->count) - 1; i = (i + 1) % graph->count) {
        CUgraphNode node = &graph->nodes[i];
        if (done >> i & 1 || node->before & ~done)
            continue;
        done |= 1U << i;
        if (node->host.fn)
            node->host.fn(node->host.userData);
        else
            mock_run(node->kernel.func, node->kernel.gridDimX, node->kernel.blockDimX,
                     node->arguments);
    }
    g_atomic_int_set(&mock.is_running, false);
    return NULL;
}

bool mock_graph_is_running(void) {
    return g_atomic_int_get(&mock.is_running);
}

void mock_graph_wait(void) {
    if (mock.runner)
        g_thread_join(g_steal_pointer(&mock.runner));
}

// clang-format off
SIMPLE(cuGraphCreate, (CUgraph *graph, unsigned flags), *graph = &mock.graph)
SIMPLE(cuGraphAddKernelNode, (CUgraphNode *node, CUgraph graph, const CUgraphNode *before,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *kernel),
       set_kernel(*node = add_node(graph, before, count), kernel))
SIMPLE(cuGraphAddHostNode, (CUgraphNode *node, CUgraph graph, const CUgraphNode *before,
                            size_t count, const CUDA_HOST_NODE_PARAMS *host),
       *node = add_node(graph, before, count); (*node)->host = *host)
SIMPLE(cuGraphDestroyNode, (CUgraphNode node), node->is_there = false)
SIMPLE(cuGraphGetNodes, (CUgraph graph, CUgraphNode *nodes, size_t *count),
       list_nodes(graph, ~0U, nodes, count))
SIMPLE(cuGraphNodeGetType, (CUgraphNode node, CUgraphNodeType *type),
       *type = node->host.fn ? CU_GRAPH_NODE_TYPE_HOST : CU_GRAPH_NODE_TYPE_KERNEL)
SIMPLE(cuGraphNodeGetDependencies_v2, (CUgraphNode node, CUgraphNode *before, CUgraphEdgeData *edges,
                                       size_t *count),
       list_nodes(node->graph, node->before, before, count))
SIMPLE(cuGraphAddDependencies_v2, (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *edges, size_t count),
       (*to)->before |= 1U << index_of(*from))
SIMPLE(cuGraphChildGraphNodeGetGraph, (CUgraphNode node, CUgraph *graph), *graph = NULL)
SIMPLE(cuGraphKernelNodeGetParams, (CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *kernel),
       *kernel = node->kernel)
// clang-format on

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID which,
                                       CUkernelNodeAttrValue *value) {
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags) {
    const cuGraphInstantiateWithFlags_params call = {executable, graph, flags};
    mock_call_back(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, CUPTI_API_ENTER, &call);
    mock.executable = *graph;
    for (unsigned i = 0; i < graph->count; i++)
        if (!graph->nodes[i].host.fn)
            set_kernel(&mock.executable.nodes[i], &graph->nodes[i].kernel);
    *executable = (CUgraphExec)&mock.executable;
    mock_call_back(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, CUPTI_API_EXIT, &call);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS *kernel) {
    mock_graph_wait();
    set_kernel(&((CUgraph)executable)->nodes[index_of(node)], kernel);
    mock_call_back(CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams_v2, CUPTI_API_EXIT,
                   &(cuGraphExecKernelNodeSetParams_v2_params){executable, node, kernel});
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    const cuGraphLaunch_params call = {executable, stream};
    mock_call_back(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, CUPTI_API_ENTER, &call);
    mock_graph_wait();
    mock.is_running = true;
    mock.runner = g_thread_new("graph", run_graph, executable);
    mock_call_back(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, CUPTI_API_EXIT, &call);
    return CUDA_SUCCESS;
}
// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)
