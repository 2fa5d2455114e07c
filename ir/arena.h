// Allocation from obstacks.
#pragma once

#include <glib.h>
#include <obstack.h>
#include <string.h>

void arena_init(struct obstack *arena);
void arena_free(struct obstack *arena);
char *arena_string(struct obstack *arena, const char *text, size_t length);

// Inline, since most sizes are small constants.
static inline void *arena_zeroed(struct obstack *arena, size_t bytes) {
    return memset(obstack_alloc(arena, (int)bytes), 0, bytes);
}

static inline void *arena_copy(struct obstack *arena, const void *data, size_t bytes) {
    return bytes ? obstack_copy(arena, data, (int)bytes) : NULL;
}

// NOLINTNEXTLINE(bugprone-sizeof-expression): arrays of pointers are meant
#define ARENA_NEW(arena, Element, count) ((Element *)arena_zeroed(arena, sizeof(Element) * (count)))
