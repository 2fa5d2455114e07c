#include "runtime/tune/seen.h"

#include <string.h>

#include "engine/fingerprint.h"
#include "runtime/launch/launch.h"
#include "runtime/tune/versions.h"

// Where cudaMalloc would put a buffer that a launch file leaves to the replay.
#define SOME_ADDRESS ((uint64_t)0x7f12 << 32 | 0x100)

static bool read_constant(void *data, const char *variable, unsigned offset, unsigned bytes,
                          void *to) {
    const Launch *launch = data;
    g_autofree char *wanted = fingerprint_name(variable);
    FOR_EACH_IN (Buffer, buffer, launch->buffers) {
        g_autofree char *name = buffer->is_variable ? fingerprint_name(buffer->name) : NULL;
        g_autoptr(GBytes) contents =
            g_strcmp0(name, wanted) == 0 ? buffer_contents(buffer, NULL) : NULL;
        if (contents && (uint64_t)offset + bytes <= buffer->bytes) {
            memcpy(to, (const char *)g_bytes_get_data(contents, NULL) + offset, bytes);
            return true;
        }
    }
    return false;
}

// A pointer that is given by its buffer's name holds only its offset.
static GPtrArray *arguments_of(const Launch *launch) {
    GPtrArray *arguments = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    FOR_EACH_IN (GByteArray, argument, launch->arguments)
        g_ptr_array_add(arguments,
                        g_byte_array_append(g_byte_array_new(), argument->data, argument->len));
    for (unsigned i = 0; i < launch->pointers->len; i++) {
        const Pointer *pointer = &g_array_index(launch->pointers, Pointer, i);
        guint8 *field = ((GByteArray *)arguments->pdata[pointer->argument])->data + pointer->offset;
        uint64_t address = 0;
        memcpy(&address, field, sizeof address);
        address += SOME_ADDRESS;
        memcpy(field, &address, sizeof address);
    }
    return arguments;
}

GPtrArray *seen_propose_versions(const Function *kernel, const GPtrArray *all,
                                 const GArray *launches) {
    g_autofree SeenLaunch *seen = g_new(SeenLaunch, launches->len);
    g_autoptr(GPtrArray) arguments =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < launches->len; i++) {
        Launch *launch = all->pdata[g_array_index(launches, unsigned, i)];
        g_ptr_array_add(arguments, arguments_of(launch));
        seen[i] = (SeenLaunch){
            .arguments = arguments->pdata[i],
            .varying = launch->varying->len == launch->arguments->len ? launch->varying : NULL,
            .read_constant = read_constant,
            .data = launch,
            .weight = launch_weight(launch)};
        memcpy(seen[i].grid, launch->grid, sizeof launch->grid);
        memcpy(seen[i].block, launch->block, sizeof launch->block);
    }
    return versions_propose(kernel, seen, launches->len);
}
