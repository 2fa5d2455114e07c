// Makes a launch file of a journal, once the program has ended.
#include <string.h>

#include "engine/formats/pack.h"
#include "runtime/capture/journal.h"
#include "runtime/launch/launch_file.h"

static bool sort_line(const char *line, json_t *document, json_t *tallies, json_t *shapes,
                      GError **error) {
    g_autoptr(json_t) wrapped = json_loads(line, 0, NULL);
    const char *kind = json_object_iter_key(json_object_iter(wrapped));
    if (!kind)
        return stored_fail(error, "cannot capture: the record is cut short; is the disk full?");
    json_t *entry = json_object_get(wrapped, kind);
    if (strcmp(kind, JOURNAL_FAILURE) == 0)
        return stored_fail(error, "cannot capture: %s", json_string_value(entry));
    if (strcmp(kind, JOURNAL_OCCUPANCY) == 0)
        json_object_set(document, CAPTURE_ASKS_OCCUPANCY, entry);
    else if (unpack_text(entry, "id"))
        json_object_set(strcmp(kind, JOURNAL_TALLY) == 0 ? tallies : shapes,
                        unpack_text(entry, "id"), entry);
    else
        json_array_append(json_object_get(document, strcmp(kind, JOURNAL_NOTE) == 0
                                                        ? "notes"
                                                        : launch_format.list),
                          entry);
    return true;
}

// Replaces the id at `link` by what that entry of `table` has at `key`.
static void join(json_t *launch, const char *link, const json_t *table, const char *key) {
    const char *id = unpack_text(launch, link);
    json_t *value = id ? json_object_get(json_object_get(table, id), key) : NULL;
    if (value)
        json_object_set(launch, key, value);
    json_object_del(launch, link);
}

static void drop_refused(json_t *launches, const json_t *tallies) {
    for (size_t i = json_array_size(launches); i-- > 0;) {
        const char *id = unpack_text(json_array_get(launches, i), JOURNAL_TALLY);
        if (id && json_object_get(json_object_get(tallies, id), JOURNAL_REFUSED))
            json_array_remove(launches, i);
    }
}

static json_t *add_up_tallies(json_t *tallies) {
    g_autoptr(json_t) by_code = json_object();
    json_t *kernels = json_array();
    const char *id = NULL;
    json_t *tally = NULL;
    json_object_foreach (tallies, id, tally) {
        if (json_object_get(tally, JOURNAL_REFUSED))
            continue;
        g_autofree char *key =
            g_strconcat(unpack_text(tally, "kernel"), " ", unpack_text(tally, "ptx"), NULL);
        json_t *sum = json_object_get(by_code, key);
        if (!sum) {
            sum = json_deep_copy(tally);
            json_object_del(sum, "id");
            json_object_set(by_code, key, sum);
            json_array_append_new(kernels, sum);
            continue;
        }
        json_t *launches = json_object_get(sum, "launches");
        json_t *time = json_object_get(sum, "microseconds");
        json_integer_set(launches, json_integer_value(launches) +
                                       json_integer_value(json_object_get(tally, "launches")));
        json_real_set(time, json_real_value(time) +
                                json_real_value(json_object_get(tally, "microseconds")));
    }
    return kernels;
}

json_t *journal_gather(const char *folder, GError **error) {
    g_autofree char *path = g_build_filename(folder, JOURNAL_FILE, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    json_t *launches = json_array();
    g_autoptr(json_t) document = stored_document(&launch_format, launches);
    json_object_set_new(document, "notes", json_array());
    json_object_set_new(document, CAPTURE_ASKS_OCCUPANCY, json_false());
    g_autoptr(json_t) tallies = json_object();
    g_autoptr(json_t) shapes = json_object();
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (!sort_line(line, document, tallies, shapes, error))
            return NULL;
    drop_refused(launches, tallies);
    for (size_t i = 0; i < json_array_size(launches); i++) {
        join(json_array_get(launches, i), JOURNAL_TALLY, tallies, "microseconds");
        join(json_array_get(launches, i), JOURNAL_SHAPE, shapes, "varying");
    }
    json_object_set_new(document, "kernels", add_up_tallies(tallies));
    return g_steal_pointer(&document);
}
