// Immediate dominators of any graph, by the semi-NCA algorithm.
#pragma once

#include <glib.h>

typedef struct {
    unsigned from, to;
} GraphEdge;

#define NO_DOMINATOR G_MAXUINT

// `edges` holds GraphEdge. The root and unreachable vertices get NO_DOMINATOR. Free the result.
unsigned *dominators_of(unsigned vertex_count, const GArray *edges, unsigned root);
