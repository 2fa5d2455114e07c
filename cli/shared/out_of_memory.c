// GLib aborts when memory runs out, and Jansson and the demangler lose data. So the program stands
// in front of the C library's allocator, for itself and every library, and ends with a message.
#include <errno.h>
#include <stdlib.h>

#include "cli/commands.h"

// A sanitizer brings an allocator of its own.
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define IS_SANITIZED
#endif
#endif
#if !defined(IS_SANITIZED) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's names
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void *checked(void *memory, size_t size) {
    if (!memory && size)
        cli_give_up("out of memory");
    return memory;
}

#define INTERPOSED __attribute__((visibility("default")))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
INTERPOSED void *malloc(size_t size) {
    return checked(__libc_malloc(size), size);
}

INTERPOSED void *calloc(size_t count, size_t size) {
    return checked(__libc_calloc(count, size), MIN(count, size));
}

INTERPOSED void *realloc(void *old, size_t size) {
    return checked(__libc_realloc(old, size), size);
}

INTERPOSED int posix_memalign(void **memory, size_t alignment, size_t size) {
    if (!alignment || alignment % sizeof(void *) || alignment & (alignment - 1))
        return EINVAL;
    *memory = checked(__libc_memalign(alignment, size), size);
    return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
