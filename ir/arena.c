#include "ir/arena.h"

enum { CHUNK_BYTES = 32 * 1024 };

static void *allocate_chunk(long bytes) {
    return g_malloc((size_t)bytes);
}

void arena_init(struct obstack *arena) {
    obstack_specify_allocation(arena, CHUNK_BYTES, sizeof(void *), allocate_chunk, g_free);
}

void arena_free(struct obstack *arena) {
    obstack_free(arena, NULL);
}

char *arena_string(struct obstack *arena, const char *text, size_t length) {
    return obstack_copy0(arena, text, (int)length);
}
