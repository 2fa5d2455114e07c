#include "ir/analysis/dominators.h"

#include <stdbool.h>

#define NONE G_MAXUINT

// Edges as linked lists of indices, one list per vertex.
typedef struct {
    unsigned *first, *next;
} Adjacency;

// Indexed by preorder number.
typedef struct {
    unsigned vertex, parent, semi, ancestor, best;
} Visit;

static Adjacency adjacency_new(unsigned vertex_count, const GArray *edges, bool incoming) {
    Adjacency lists = {g_new(unsigned, vertex_count), g_new(unsigned, edges->len + 1)};
    for (unsigned v = 0; v < vertex_count; v++)
        lists.first[v] = NONE;
    for (unsigned e = 0; e < edges->len; e++) {
        GraphEdge edge = g_array_index(edges, GraphEdge, e);
        unsigned *head = &lists.first[incoming ? edge.to : edge.from];
        lists.next[e] = *head;
        *head = e;
    }
    return lists;
}

static unsigned number_vertices(unsigned vertex_count, const GArray *edges, unsigned root,
                                unsigned *number, Visit *visits) {
    Adjacency out = adjacency_new(vertex_count, edges, false);
    unsigned count = 1;
    number[root] = 0;
    visits[0] = (Visit){root, NONE, 0, NONE, 0};
    for (unsigned at = 0; at != NONE;) {
        unsigned *pending = &out.first[visits[at].vertex];
        if (*pending == NONE) {
            at = visits[at].parent;
            continue;
        }
        unsigned to = g_array_index(edges, GraphEdge, *pending).to;
        *pending = out.next[*pending];
        if (number[to] == NONE) {
            visits[count] = (Visit){to, at, count, NONE, count};
            at = number[to] = count++;
        }
    }
    g_free(out.first);
    g_free(out.next);
    return count;
}

// The least semidominator on the linked path above `v`, compressing that path.
static unsigned least_semi(Visit *visits, unsigned v, unsigned *stack) {
    unsigned depth = 0;
    for (unsigned u = v; visits[u].ancestor != NONE && visits[visits[u].ancestor].ancestor != NONE;
         u = visits[u].ancestor)
        stack[depth++] = u;
    while (depth--) {
        Visit *visit = &visits[stack[depth]];
        visit->best = MIN(visit->best, visits[visit->ancestor].best);
        visit->ancestor = visits[visit->ancestor].ancestor;
    }
    return visits[v].best;
}

unsigned *dominators_of(unsigned vertex_count, const GArray *edges, unsigned root) {
    g_autofree unsigned *number = g_new(unsigned, vertex_count);
    g_autofree unsigned *stack = g_new(unsigned, vertex_count);
    g_autofree Visit *visits = g_new(Visit, vertex_count);
    unsigned *dominator = g_new(unsigned, vertex_count);
    for (unsigned v = 0; v < vertex_count; v++)
        number[v] = dominator[v] = NONE;
    unsigned count = number_vertices(vertex_count, edges, root, number, visits);

    Adjacency in = adjacency_new(vertex_count, edges, true);
    for (unsigned w = count - 1; w > 0; w--) {
        for (unsigned e = in.first[visits[w].vertex]; e != NONE; e = in.next[e]) {
            unsigned v = number[g_array_index(edges, GraphEdge, e).from];
            unsigned semi = v == NONE ? NONE : least_semi(visits, v, stack);
            visits[w].semi = MIN(visits[w].semi, semi);
        }
        visits[w].best = visits[w].semi;
        visits[w].ancestor = visits[w].parent;
    }
    g_free(in.first);
    g_free(in.next);

    // From here on `parent` is the immediate dominator.
    for (unsigned w = 1; w < count; w++) {
        while (visits[w].parent > visits[w].semi)
            visits[w].parent = visits[visits[w].parent].parent;
        dominator[visits[w].vertex] = visits[visits[w].parent].vertex;
    }
    return dominator;
}
