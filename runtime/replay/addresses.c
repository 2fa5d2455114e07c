#include "runtime/replay/addresses.h"

#include <inttypes.h>

#include "runtime/replay/gpu.h"

// The driver follows an address hint only in whole windows. Memory is mapped in pages, so that a
// stray access faults much as it would in the program.
enum { WINDOW_BYTES = 32 << 20 };

static int by_begin(const void *left, const void *right) {
    const ByteRange *a = left;
    const ByteRange *b = right;
    return (a->begin > b->begin) - (a->begin < b->begin);
}

// Disjoint ranges of whole `unit`s that cover every buffer with a set address.
static GArray *cover(const GPtrArray *launches, uint64_t unit) {
    GArray *ranges = g_array_new(false, false, sizeof(ByteRange));
    for (unsigned i = 0; i < launches->len; i++) {
        const GPtrArray *buffers = ((const Launch *)launches->pdata[i])->buffers;
        for (unsigned b = 0; b < buffers->len; b++) {
            const Buffer *buffer = buffers->pdata[b];
            ByteRange range = {buffer->address / unit * unit,
                               (buffer->address + buffer->bytes + unit - 1) / unit * unit};
            if (buffer->address)
                g_array_append_val(ranges, range);
        }
    }
    g_array_sort(ranges, by_begin);
    ByteRange *all = (ByteRange *)ranges->data;
    unsigned count = 0;
    for (unsigned i = 0; i < ranges->len; i++) {
        if (count && all[i].begin <= all[count - 1].end)
            all[count - 1].end = MAX(all[count - 1].end, all[i].end);
        else
            all[count++] = all[i];
    }
    return g_array_set_size(ranges, count);
}

bool addresses_reserve(const Driver *driver, const GPtrArray *launches, GError **error) {
    g_autoptr(GArray) windows = cover(launches, WINDOW_BYTES);
    for (unsigned i = 0; i < windows->len; i++) {
        ByteRange window = g_array_index(windows, ByteRange, i);
        uint64_t given = 0;
        if (driver->cuMemAddressReserve(&given, window.end - window.begin, 0, window.begin, 0) ||
            given != window.begin) {
            g_set_error(error, DRIVER_ERROR, DRIVER_ERROR_ADDRESS,
                        "cannot have the addresses from 0x%" PRIx64 " to 0x%" PRIx64
                        ", where the captured buffers lay",
                        window.begin, window.end);
            return false;
        }
    }
    return true;
}

static bool map_pages(const Driver *driver, int device, ByteRange pages, GError **error) {
    const DriverAllocation kind = {
        .type = MEMORY_PINNED, .location = MEMORY_ON_DEVICE, .device = device};
    const DriverAccess access = {MEMORY_ON_DEVICE, device, MEMORY_READ_WRITE};
    size_t bytes = pages.end - pages.begin;
    uint64_t memory = 0;
    int status = driver->cuMemCreate(&memory, bytes, &kind, 0);
    status = status ? status : driver->cuMemMap(pages.begin, bytes, 0, memory, 0);
    status = status ? status : driver->cuMemRelease(memory);
    status = status ? status : driver->cuMemSetAccess(pages.begin, bytes, &access, 1);
    return driver_check(driver, status, "cannot map the captured buffers", error);
}

static bool fill_gaps(const Driver *driver, int device, ByteRange wanted, GArray *mapped,
                      GError **error) {
    g_array_sort(mapped, by_begin);
    for (unsigned i = 0, count = mapped->len; i <= count; i++) {
        ByteRange next =
            i < count ? g_array_index(mapped, ByteRange, i) : (ByteRange){wanted.end, wanted.end};
        ByteRange gap = {wanted.begin, MIN(next.begin, wanted.end)};
        wanted.begin = MAX(wanted.begin, next.end);
        if (gap.begin >= gap.end)
            continue;
        if (!map_pages(driver, device, gap, error))
            return false;
        g_array_append_val(mapped, gap);
    }
    return true;
}

bool addresses_map(const Driver *driver, int device, const Launch *launch, GArray *mapped,
                   GError **error) {
    g_autoptr(GPtrArray) launches = g_ptr_array_new();
    g_ptr_array_add(launches, (void *)launch);
    g_autoptr(GArray) pages = cover(launches, DEVICE_PAGE_BYTES);
    for (unsigned i = 0; i < pages->len; i++) {
        if (!fill_gaps(driver, device, g_array_index(pages, ByteRange, i), mapped, error))
            return false;
    }
    return true;
}

void addresses_unmap(const Driver *driver, GArray *mapped) {
    for (unsigned i = 0; i < mapped->len; i++) {
        ByteRange pages = g_array_index(mapped, ByteRange, i);
        driver->cuMemUnmap(pages.begin, pages.end - pages.begin);
    }
    g_array_set_size(mapped, 0);
}
