#include "runtime/launch/launch_file.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

const StoredFormat launch_format = {"launch", 2, "launches"};

enum { MAX_ARGUMENT_BYTES = 32764, ADDRESS_BITS = 57 };

typedef struct {
    Launch *launch;
    const char *folder;
    GHashTable *buffers; // name -> index + 1
} Reader;

static bool read_shape(json_t *json, const char *key, unsigned shape[3], GError **error) {
    size_t count = json_is_array(json) ? json_array_size(json) : 1;
    for (size_t i = 0; json && i < 3; i++) {
        json_t *item = json_is_array(json) ? json_array_get(json, i) : json;
        json_int_t size = i < count ? json_integer_value(item) : 1;
        if (count < 1 || count > 3 || size < 1 || size > INT32_MAX)
            return stored_fail(error, "\"%s\" must be one to three positive integers", key);
        shape[i] = (unsigned)size;
    }
    return true;
}

static bool read_fill(json_t *json, Fill *fill, GError **error) {
    static const char *const kinds[] = {"zero", "constant", "iota", "xorshift32", "uniform"};
    const char *kind = json_string_value(json);
    json_int_t seed = 1;
    *fill = (Fill){.high = 1, .density = 1};
    if (!kind && !stored_unpack(json, error, "{ss s?I s?F s?F s?F s?F !}", "kind", &kind, "seed",
                                &seed, "value", &fill->low, "min", &fill->low, "max", &fill->high,
                                "density", &fill->density))
        return false;
    if (seed < 1 || seed > UINT32_MAX || fill->density < 0 || fill->density > 1)
        return stored_fail(error, "\"seed\" is from 1 to 2^32 - 1, and \"density\" from 0 to 1");
    fill->seed = (uint32_t)seed;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        fill->kind = (FillKind)i;
        if (strcmp(kind, kinds[i]) == 0)
            return true;
    }
    return stored_fail(error, "unknown fill \"%s\"", kind);
}

// Integers are copied, as a double would round the large ones.
static bool read_number(json_t *json, const Element *element, void *to, GError **error) {
    if (element->kind == ELEMENT_FLOAT) {
        element_write(element, to, json_number_value(json));
        return json_is_number(json) || stored_fail(error, "an %s must be a number", element->name);
    }
    json_int_t value = json_integer_value(json);
    memcpy(to, &value, element->bytes);
    return (json_is_integer(json) && element_read(element, to) == (double)value) ||
           stored_fail(error, "a value does not fit the type %s", element->name);
}

static bool read_values(json_t *values, Buffer *buffer, GError **error) {
    if (!buffer->element || json_array_size(values) * buffer->element->bytes != buffer->bytes)
        return stored_fail(error, "\"values\" needs a \"type\", and \"count\" numbers");
    char *data = g_malloc0(buffer->bytes);
    buffer->contents = g_bytes_new_take(data, buffer->bytes);
    for (size_t i = 0; i < json_array_size(values); i++) {
        if (!read_number(json_array_get(values, i), buffer->element,
                         data + i * buffer->element->bytes, error))
            return false;
    }
    return true;
}

// `is_whole`: the part must be all of its file.
static bool add_part(const char *folder, const char *name, Part part, bool is_whole, Buffer *buffer,
                     GError **error) {
    struct stat status;
    part.file = g_canonicalize_filename(name, folder);
    buffer_add_part(buffer, part);
    if (stat(part.file, &status) != 0 || !S_ISREG(status.st_mode))
        return stored_fail(error, "there is no file %s", part.file);
    uint64_t size = (uint64_t)status.st_size, end = part.position + part.bytes;
    return size == end || (size > end && !is_whole) ||
           stored_fail(error, "%s has %" PRIu64 " bytes, not %" PRIu64, part.file, size, end);
}

static bool read_part(Reader *reader, json_t *json, GError **error) {
    const GPtrArray *buffers = reader->launch->buffers;
    Buffer *buffer = buffers->pdata[buffers->len - 1];
    const char *file = NULL;
    json_int_t offset = 0, bytes = 0, position = 0;
    if (!stored_unpack(json, error, "{sI sI ss sI !}", "offset", &offset, "bytes", &bytes, "file",
                       &file, "position", &position))
        return false;
    if (offset < 0 || bytes < 0 || position < 0 ||
        (uint64_t)offset + (uint64_t)bytes > buffer->bytes)
        return stored_fail(error, "it does not lie within the buffer");
    Part part = {(uint64_t)offset, (uint64_t)bytes, NULL, (uint64_t)position};
    return add_part(reader->folder, file, part, false, buffer, error);
}

static bool read_list(Reader *reader, json_t *list, const char *key,
                      bool (*read_item)(Reader *, json_t *, GError **), GError **error) {
    if (list && !json_is_array(list))
        return stored_fail(error, "\"%s\" must be an array", key);
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!read_item(reader, json_array_get(list, i), error)) {
            g_prefix_error(error, "%s[%zu]: ", key, i);
            return false;
        }
    }
    return true;
}

static bool read_address(const char *text, Buffer *buffer, GError **error) {
    guint64 address = 0;
    bool valid =
        g_str_has_prefix(text, "0x") &&
        g_ascii_string_to_unsigned(text + 2, 16, 1, (guint64)1 << ADDRESS_BITS, &address, NULL);
    buffer->address = address;
    return valid || stored_fail(error, "\"%s\" is no address", text);
}

static bool read_buffer(Reader *reader, json_t *json, GError **error) {
    const char *name = NULL;
    const char *type = NULL;
    const char *file = NULL;
    const char *address = NULL;
    json_t *fill = NULL;
    json_t *values = NULL;
    json_t *parts = NULL;
    json_int_t count = 0;
    int is_variable = false, is_initial = false, is_window = false;
    if (!stored_unpack(json, error, "{ss s?s sI s?o s?o s?s s?s s?b s?o s?b s?b !}", "name", &name,
                       "type", &type, "count", &count, "fill", &fill, "values", &values, "file",
                       &file, "address", &address, "variable", &is_variable, "parts", &parts,
                       "initial", &is_initial, "window", &is_window))
        return false;
    const Element *element = element_named(type ? type : "u8");
    if (!element)
        return stored_fail(error, "unknown type \"%s\"", type);
    if (count < 1 || (uint64_t)count > LAUNCH_MAX_BUFFER_BYTES / element->bytes)
        return stored_fail(error, "a buffer has from 1 byte to %" PRIu64 " GiB",
                           LAUNCH_MAX_BUFFER_BYTES >> 30);
    if (!!fill + !!values + !!file + !!parts > 1 || (address && is_variable))
        return stored_fail(error,
                           "\"fill\", \"values\", \"file\" and \"parts\" exclude each other, as do "
                           "\"address\" and \"variable\"");

    unsigned index = launch_add_buffer(reader->launch, name, NULL, count * element->bytes);
    Buffer *buffer = reader->launch->buffers->pdata[index];
    buffer->element = type ? element : NULL;
    buffer->is_variable = is_variable;
    buffer->is_initial = is_variable && is_initial;
    buffer->is_window = is_window;
    if (!g_hash_table_insert(reader->buffers, buffer->name, GUINT_TO_POINTER(index + 1)))
        return stored_fail(error, "there are two buffers named \"%s\"", name);
    return (!address || read_address(address, buffer, error)) &&
           (!fill || read_fill(fill, &buffer->fill, error)) &&
           (!values || read_values(values, buffer, error)) &&
           (!file ||
            add_part(reader->folder, file, (Part){.bytes = buffer->bytes}, true, buffer, error)) &&
           read_list(reader, parts, "parts", read_part, error);
}

static void pad(GByteArray *argument, unsigned alignment) {
    while (argument->len % alignment)
        g_byte_array_append(argument, &(guint8){0}, 1);
}

static bool read_hex(json_t *json, GByteArray *argument, GError **error) {
    const char *hex = json_string_value(json);
    if (!hex || strlen(hex) % 2 || hex[strspn(hex, "0123456789abcdefABCDEF")])
        return stored_fail(error, "\"bytes\" must be pairs of hex digits");
    for (; *hex; hex += 2) {
        guint8 byte = (guint8)(g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1]));
        g_byte_array_append(argument, &byte, 1);
    }
    return true;
}

// Appends a field where C would put it, and raises `alignment` to the field's.
static bool read_field(Reader *reader, json_t *json, GByteArray *argument, unsigned *alignment,
                       GError **error) {
    const char *name = NULL;
    json_int_t value = 0;
    const char *key = json_object_iter_key(json_object_iter(json));
    const Element *element = json_object_size(json) == 1 ? element_named(key) : NULL;
    if (element) {
        if (!read_number(json_object_get(json, key), element, &value, error))
            return false;
    } else if (json_object_size(json) == 1 && strcmp(key, "bytes") == 0) {
        return read_hex(json_object_get(json, key), argument, error);
    } else if (!stored_unpack(json, NULL, "{ss s?I !}", "buffer", &name, "offset", &value)) {
        return stored_fail(error, "expected such as {\"buffer\": \"in\"} or {\"u32\": 300}");
    }
    unsigned bytes = element ? element->bytes : sizeof(uint64_t);
    *alignment = MAX(*alignment, bytes);
    pad(argument, bytes);
    if (name) {
        unsigned found = GPOINTER_TO_UINT(g_hash_table_lookup(reader->buffers, name));
        if (!found)
            return stored_fail(error, "there is no buffer \"%s\"", name);
        Pointer pointer = {reader->launch->arguments->len - 1, argument->len, found - 1};
        g_array_append_val(reader->launch->pointers, pointer);
    }
    g_byte_array_append(argument, (const guint8 *)&value, bytes);
    return true;
}

static bool read_argument(Reader *reader, json_t *json, GError **error) {
    GByteArray *argument = g_byte_array_new();
    g_ptr_array_add(reader->launch->arguments, argument);
    unsigned alignment = 1;
    for (size_t i = 0; i < (json_is_array(json) ? json_array_size(json) : 1); i++) {
        json_t *field = json_is_array(json) ? json_array_get(json, i) : json;
        if (!read_field(reader, field, argument, &alignment, error))
            return false;
    }
    pad(argument, alignment);
    return (argument->len > 0 && argument->len <= MAX_ARGUMENT_BYTES) ||
           stored_fail(error, "an argument has 1 to %d bytes", MAX_ARGUMENT_BYTES);
}

static bool read_varying(Reader *reader, json_t *json, GError **error) {
    const Launch *launch = reader->launch;
    unsigned index = launch->varying->len;
    GByteArray *mask = g_byte_array_new();
    g_ptr_array_add(launch->varying, mask);
    return read_hex(json, mask, error) &&
           ((index < launch->arguments->len &&
             mask->len == ((GByteArray *)launch->arguments->pdata[index])->len) ||
            stored_fail(error, "there is no argument of its size"));
}

static Launch *read_launch(json_t *json, json_int_t index, const char *folder, GError **error) {
    const char *kernel = NULL;
    json_t *grid = NULL;
    json_t *block = NULL;
    json_t *cluster = NULL;
    json_t *buffers = NULL;
    json_t *arguments = NULL;
    json_t *varying = NULL;
    const char *ptx = NULL;
    json_int_t shared = 0;
    int cooperative = false, carveout = LAUNCH_ANY_CARVEOUT, policy = 0;
    double microseconds = 0;
    if (!stored_unpack(json, error, "{ss s?I so so s?o s?I s?b s?o s?o s?i s?i s?s s?F s?o !}",
                       "kernel", &kernel, "index", &index, "grid", &grid, "block", &block,
                       "cluster", &cluster, "shared", &shared, "cooperative", &cooperative,
                       "buffers", &buffers, "arguments", &arguments, "carveout", &carveout,
                       "cluster_policy", &policy, "ptx", &ptx, "microseconds", &microseconds,
                       "varying", &varying))
        return NULL;
    g_autoptr(Launch) launch = launch_new(kernel, 1, 1);
    launch->carveout = carveout;
    launch->cluster_policy = policy;
    launch->ptx = g_strdup(ptx);
    launch->microseconds = MAX(microseconds, 0);
    launch->index = (unsigned)index;
    launch->shared_bytes = (unsigned)shared;
    launch->cooperative = cooperative;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    Reader reader = {launch, folder, names};
    bool valid = ((shared >= 0 && shared <= INT32_MAX && index >= 0 && index <= UINT32_MAX) ||
                  stored_fail(error, "\"shared\" or \"index\" is out of range")) &&
                 read_shape(grid, "grid", launch->grid, error) &&
                 read_shape(block, "block", launch->block, error) &&
                 read_shape(cluster, "cluster", launch->cluster, error) &&
                 read_list(&reader, buffers, "buffers", read_buffer, error) &&
                 read_list(&reader, arguments, "arguments", read_argument, error) &&
                 read_list(&reader, varying, "varying", read_varying, error);
    return valid ? g_steal_pointer(&launch) : NULL;
}

static bool read_notes(LaunchFile *file, const char *path, GError **error) {
    size_t index = 0;
    json_t *json = NULL;
    json_array_foreach (json_object_get(file->document, "notes"), index, json) {
        CaptureNote note = {0};
        int left_out = false;
        if (!stored_unpack(json, error, "{s?s s?s ss s?b}", "kernel", &note.kernel, "ptx",
                           &note.ptx, "text", &note.text, "left_out", &left_out)) {
            g_prefix_error(error, "%s: error: notes[%zu]: ", path, index);
            return false;
        }
        note.left_out = left_out;
        g_array_append_val(file->notes, note);
    }
    return true;
}

static bool read_kernels(LaunchFile *file, const char *path, GError **error) {
    size_t index = 0;
    json_t *json = NULL;
    json_array_foreach (json_object_get(file->document, "kernels"), index, json) {
        SeenKernel seen = {0};
        if (!stored_unpack(json, error, "{ss s?s s?s s?s s?o sI sF}", "kernel", &seen.name, "ptx",
                           &seen.ptx, "no_ptx", &seen.no_ptx, "ptxas", &seen.ptxas, "ptxas_options",
                           &seen.ptxas_options, "launches", &seen.launches, "microseconds",
                           &seen.microseconds)) {
            g_prefix_error(error, "%s: error: kernels[%zu]: ", path, index);
            return false;
        }
        g_array_append_val(file->kernels, seen);
    }
    return true;
}

LaunchFile *launch_file_parse(json_t *document, const char *folder, const char *path,
                              GError **error) {
    g_autoptr(LaunchFile) file = g_new0(LaunchFile, 1);
    file->document = json_incref(document);
    file->folder = g_canonicalize_filename(folder, NULL);
    file->launches = g_ptr_array_new_with_free_func((GDestroyNotify)launch_free);
    file->notes = g_array_new(false, false, sizeof(CaptureNote));
    file->kernels = g_array_new(false, false, sizeof(SeenKernel));
    const json_t *asks = json_object_get(document, CAPTURE_ASKS_OCCUPANCY);
    if (asks)
        file->occupancy_query = json_is_false(asks) ? QUERY_NOT_MADE : QUERY_MADE;
    size_t index = 0;
    json_t *json = NULL;
    json_array_foreach (json_object_get(document, launch_format.list), index, json) {
        Launch *launch = read_launch(json, (json_int_t)index, file->folder, error);
        if (!launch) {
            stored_locate_error(&launch_format, path, index, error);
            return NULL;
        }
        g_ptr_array_add(file->launches, launch);
    }
    return read_notes(file, path, error) && read_kernels(file, path, error) ? g_steal_pointer(&file)
                                                                            : NULL;
}

LaunchFile *launch_file_read(const char *path, GError **error) {
    g_autoptr(json_t) document = stored_read(&launch_format, path, error);
    g_autofree char *folder = g_path_get_dirname(path);
    return document ? launch_file_parse(document, folder, path, error) : NULL;
}

void launch_file_free(LaunchFile *file) {
    if (!file)
        return;
    g_ptr_array_unref(file->launches);
    g_array_unref(file->notes);
    g_array_unref(file->kernels);
    json_decref(file->document);
    g_free(file->folder);
    g_free(file);
}
