#include "runtime/launch/launch.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static void buffer_free(void *data) {
    Buffer *buffer = data;
    g_free(buffer->name);
    g_bytes_unref(buffer->contents);
    g_clear_pointer(&buffer->parts, g_array_unref);
    g_free(buffer);
}

Launch *launch_new(const char *kernel, unsigned blocks, unsigned threads) {
    Launch *launch = g_new(Launch, 1);
    *launch = (Launch){
        .kernel = g_strdup(kernel),
        .grid = {blocks, 1, 1},
        .block = {threads, 1, 1},
        .carveout = LAUNCH_ANY_CARVEOUT,
        .varying = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref),
        .buffers = g_ptr_array_new_with_free_func(buffer_free),
        .arguments = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref),
        .pointers = g_array_new(false, false, sizeof(Pointer)),
    };
    return launch;
}

void launch_free(Launch *launch) {
    if (!launch)
        return;
    g_free(launch->kernel);
    g_free(launch->ptx);
    g_ptr_array_unref(launch->varying);
    g_ptr_array_unref(launch->buffers);
    g_ptr_array_unref(launch->arguments);
    g_array_unref(launch->pointers);
    g_free(launch);
}

unsigned launch_add_buffer(Launch *launch, const char *name, const void *contents, uint64_t bytes) {
    Buffer *buffer = g_new0(Buffer, 1);
    buffer->name = g_strdup(name);
    buffer->bytes = bytes;
    buffer->contents = contents ? g_bytes_new(contents, bytes) : NULL;
    g_ptr_array_add(launch->buffers, buffer);
    return launch->buffers->len - 1;
}

void launch_add_value(Launch *launch, const void *value, size_t bytes) {
    g_ptr_array_add(launch->arguments, g_byte_array_append(g_byte_array_new(), value, bytes));
}

static uint32_t xorshift32(uint32_t *state) {
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return *state;
}

// SplitMix64, scaled to [0, 1). Unlike xorshift it is well mixed from small seeds.
static double next_unit(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return (double)((z ^ z >> 31) >> 11) * 0x1p-53;
}

static void fill_words(char *data, uint64_t bytes, uint32_t state) {
    for (uint64_t at = 0; at < bytes; at += sizeof state) {
        uint32_t word = xorshift32(&state);
        memcpy(data + at, &word, MIN(sizeof word, bytes - at));
    }
}

static void fill_elements(char *data, const Buffer *buffer) {
    const Fill *fill = &buffer->fill;
    const Element *element = buffer->element ? buffer->element : element_named("u8");
    uint64_t state = fill->seed;
    for (uint64_t i = 0; i < buffer->bytes / element->bytes; i++) {
        char *to = data + i * element->bytes;
        if (fill->density < 1 && next_unit(&state) >= fill->density)
            memset(to, 0, element->bytes);
        else if (fill->kind == FILL_CONSTANT)
            element_write(element, to, fill->low);
        else if (fill->kind == FILL_IOTA)
            element_write(element, to, fill->low + (double)i);
        else if (fill->kind == FILL_UNIFORM)
            element_write(element, to, fill->low + (fill->high - fill->low) * next_unit(&state));
    }
}

static void part_clear(void *part) {
    g_free(((Part *)part)->file);
}

void buffer_add_part(Buffer *buffer, Part part) {
    if (!buffer->parts) {
        buffer->parts = g_array_new(false, false, sizeof(Part));
        g_array_set_clear_func(buffer->parts, part_clear);
    }
    g_array_append_val(buffer->parts, part);
}

bool part_read(const Part *part, uint64_t offset, void *into, size_t bytes, GError **error) {
    int file = open(part->file, O_RDONLY | O_CLOEXEC);
    size_t done = 0;
    for (ssize_t got = 1; file >= 0 && got > 0 && done < bytes; done += MAX(got, 0))
        got = TEMP_FAILURE_RETRY(pread(file, (char *)into + done, bytes - done,
                                       (off_t)(part->position + offset + done)));
    if (file >= 0)
        close(file);
    if (done < bytes)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s has changed, or cannot be read",
                    part->file);
    return done == bytes;
}

static GBytes *read_parts(const Buffer *buffer, GError **error) {
    g_autofree char *data = g_malloc0(buffer->bytes);
    for (unsigned i = 0; i < buffer->parts->len; i++) {
        const Part *part = &g_array_index(buffer->parts, Part, i);
        if (!part_read(part, 0, data + part->offset, part->bytes, error))
            return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&data), buffer->bytes);
}

GBytes *buffer_contents(const Buffer *buffer, GError **error) {
    if (buffer->parts)
        return read_parts(buffer, error);
    if (buffer->contents)
        return g_bytes_ref(buffer->contents);
    char *data = g_malloc0(buffer->bytes);
    if (buffer->fill.kind == FILL_XORSHIFT32)
        fill_words(data, buffer->bytes, buffer->fill.seed);
    if (buffer->fill.kind != FILL_ZERO)
        fill_elements(data, buffer);
    return g_bytes_new_take(data, buffer->bytes);
}

bool launch_indexes_are_valid(const char *list) {
    return g_regex_match_simple("^(\\d{1,9}(-\\d{1,9})?)(,(?1))*$", list, G_REGEX_DOLLAR_ENDONLY,
                                0);
}

bool launch_indexes_hold(const char *list, unsigned index) {
    for (char *end = NULL; !end || *end == ','; list = end + 1) {
        guint64 first = g_ascii_strtoull(list, &end, 10);
        guint64 last = *end == '-' ? g_ascii_strtoull(end + 1, &end, 10) : first;
        if (first <= index && index <= last)
            return true;
    }
    return false;
}

bool launch_quantity(const Launch *launch, const Quantity *quantity, int64_t *number) {
    return quantity_read(quantity, launch->grid, launch->block, launch->arguments, number);
}
