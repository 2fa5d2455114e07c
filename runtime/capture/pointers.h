// Which addresses a program has ever allocated, to tell cheaply what may be a pointer. Threads may
// share the record.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Pointers Pointers;
Pointers *pointers_new(void);
void pointers_see_memory(Pointers *pointers, uint64_t address, uint64_t bytes);
// The aligned words of `data` that are worth a question to the driver.
GArray *pointers_find(Pointers *pointers, const void *data, size_t bytes);
