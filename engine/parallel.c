#include "engine/parallel.h"

#include <glib.h>
#include <stdatomic.h>

// A parallel build runs many of us at once, and each thread may hold a run of ptxas.
enum { MOST_THREADS = 16 };

typedef struct {
    Piece piece;
    void *data;
    unsigned count;
    atomic_uint next;
} Pieces;

static void *take_pieces(void *data) {
    Pieces *pieces = data;
    for (unsigned index; (index = atomic_fetch_add(&pieces->next, 1)) < pieces->count;)
        pieces->piece(index, pieces->data);
    return NULL;
}

unsigned parallel_threads(void) {
    return MIN(g_get_num_processors(), MOST_THREADS);
}

void parallel_for(unsigned count, Piece piece, void *data) {
    Pieces pieces = {piece, data, count, 0};
    g_autoptr(GPtrArray) helpers = g_ptr_array_new();
    for (unsigned i = 1; i < MIN(count, parallel_threads()); i++) {
        GThread *helper = g_thread_try_new("ptxopt", take_pieces, &pieces, NULL);
        if (helper)
            g_ptr_array_add(helpers, helper);
    }
    take_pieces(&pieces);
    for (unsigned i = 0; i < helpers->len; i++)
        g_thread_join(helpers->pdata[i]);
}
