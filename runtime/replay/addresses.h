// Puts captured buffers back at the addresses that they had. Every pointer to them then holds,
// wherever it lies, and nothing has to guess which words are pointers.
#pragma once

#include "runtime/launch/launch.h"
#include "runtime/replay/driver.h"

// To be called right after cuInit, before a context takes more addresses. They cannot be held with
// mmap until then: the driver never hands out an address that was in use when it started.
bool addresses_reserve(const Driver *driver, const GPtrArray *launches, GError **error);
// Puts device memory at those of the launch's addresses that have none. `mapped` holds a ByteRange
// for each mapping.
bool addresses_map(const Driver *driver, int device, const Launch *launch, GArray *mapped,
                   GError **error);
void addresses_unmap(const Driver *driver, GArray *mapped);
