// Puts captured buffers back at the addresses that they had. Every pointer to them then holds,
// wherever it lies, and nothing has to guess which words are pointers.
#pragma once

#include "runtime/driver.h"

// Keeps the addresses of the buffers of `launches` from the driver, which is yet to start.
bool addresses_hold(const GPtrArray *launches, GError **error);
// Puts device memory at the held addresses, for as long as the process lives.
bool addresses_map(const Driver *driver, int device, const GPtrArray *launches, GError **error);
