#include "runtime/replay/channel.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "toolchain/write_all.h"

enum { CHUNK_BYTES = 1 << 16 };

bool channel_send(int socket, json_t *message) {
    g_autofree char *dump = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    size_t length = strlen(dump) + 1;
    dump[length - 1] = '\n';
    return write_all(socket, dump, length, SIGPIPE);
}

// The two sides take turns, so nothing follows the newline.
json_t *channel_receive(int socket, double seconds) {
    g_autoptr(GString) line = g_string_new(NULL);
    int milliseconds = seconds < 0 ? -1 : (int)MIN(seconds * 1e3, G_MAXINT);
    while (!line->len || line->str[line->len - 1] != '\n') {
        char chunk[CHUNK_BYTES];
        struct pollfd watch = {.fd = socket, .events = POLLIN};
        ssize_t length = TEMP_FAILURE_RETRY(poll(&watch, 1, milliseconds));
        length = length > 0 ? TEMP_FAILURE_RETRY(read(socket, chunk, sizeof chunk)) : 0;
        if (length <= 0)
            return NULL;
        g_string_append_len(line, chunk, length);
    }
    return json_loadb(line->str, line->len, 0, NULL);
}

json_t *channel_pack_bytes(GBytes *bytes) {
    g_autofree char *text = g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    return json_string(text);
}

GBytes *channel_unpack_bytes(const json_t *json) {
    size_t size = 0;
    guchar *data = g_base64_decode(json_is_string(json) ? json_string_value(json) : "", &size);
    return g_bytes_new_take(data, size);
}
