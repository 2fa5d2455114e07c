// One launch of a kernel: its shape, its arguments and the memory that it may touch.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "ir/launch_facts.h"
#include "runtime/launch/element.h"

#define LAUNCH_MAX_BUFFER_BYTES ((uint64_t)1 << 38)
enum { LAUNCH_ANY_CARVEOUT = -1 };

typedef enum {
    FILL_ZERO,
    FILL_CONSTANT,
    FILL_IOTA,
    FILL_XORSHIFT32,
    FILL_UNIFORM,
} FillKind;

typedef struct {
    FillKind kind;
    uint32_t seed;
    double low, high; // FILL_CONSTANT and FILL_IOTA use `low` alone
    double density;   // the share of elements that are not left zero
} Fill;

// A stretch of a buffer that lies in a file.
typedef struct {
    uint64_t offset, bytes;
    char *file;
    uint64_t position;
} Part;

typedef struct {
    char *name;
    uint64_t bytes;
    uint64_t address;       // where it must lie, because memory points to it; 0: anywhere
    bool is_variable;       // it is the module's .global or .const variable `name`
    bool is_initial;        // that variable is as its initialiser left it
    bool is_window;         // it is only the likely part of a large allocation
    const Element *element; // may be NULL
    GBytes *contents;       // NULL: as `parts` says
    GArray *parts;          // Part, with zeros between them. NULL: as `fill` says
    Fill fill;
} Buffer;

// Eight bytes of an argument, to which the address of a buffer is added.
typedef struct {
    unsigned argument, offset, buffer;
} Pointer;

typedef struct {
    char *kernel;
    unsigned index; // among the launches of this kernel, from 0
    unsigned grid[3], block[3];
    unsigned cluster[3]; // 0: as the kernel says
    unsigned shared_bytes;
    bool cooperative;
    int carveout;         // the preferred percentage of shared memory, or LAUNCH_ANY_CARVEOUT
    int cluster_policy;   // a CUclusterSchedulingPolicy
    char *ptx;            // the captured file that holds the kernel; may be NULL
    double microseconds;  // of the program's launches that this one stands for; 0 if unknown
    GPtrArray *varying;   // GByteArray by argument: the bits that differed in such launches
    GPtrArray *buffers;   // Buffer
    GPtrArray *arguments; // GByteArray
    GArray *pointers;     // Pointer
} Launch;

Launch *launch_new(const char *kernel, unsigned blocks, unsigned threads);
void launch_free(Launch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Launch, launch_free)

// Without the program's own times, all launches count alike.
static inline double launch_weight(const Launch *launch) {
    return MAX(launch->microseconds, 1e-3);
}

// Returns the buffer's index. `contents` is copied; NULL means zeros.
unsigned launch_add_buffer(Launch *launch, const char *name, const void *contents, uint64_t bytes);
// Adds an argument.
void launch_add_value(Launch *launch, const void *value, size_t bytes);

// Copies `part`, and takes its `file`.
void buffer_add_part(Buffer *buffer, Part part);
GBytes *buffer_contents(const Buffer *buffer, GError **error);
// `bytes` of the part, from `offset` within it.
bool part_read(const Part *part, uint64_t offset, void *into, size_t bytes, GError **error);

// Whether `list` is such as "0,3,10-12", and whether it holds `index`.
bool launch_indexes_are_valid(const char *list);
bool launch_indexes_hold(const char *list, unsigned index);
// False if the launch does not hold it.
bool launch_quantity(const Launch *launch, const Quantity *quantity, int64_t *number);
