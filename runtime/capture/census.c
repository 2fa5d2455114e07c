#include "runtime/capture/census.h"

#include "engine/formats/pack.h"

struct Tally {
    json_t *entry;
    json_int_t launches;
    double microseconds;
    bool has_refusal;
};

struct Census {
    Journal *journal;
    GAsyncQueue *tallies; // all of them, lest a program's leak checker take any for lost
    GMutex lock;          // for the rest
    GHashTable *expected; // the text of an Outline -> GQueue of Tally
    GHashTable *unseen;   // kernel -> Tally, for launches that no host call stands for
    GHashTable *changed;  // Tally
};

Census *census_new(Journal *journal) {
    Census *census = g_new0(Census, 1);
    census->journal = journal;
    census->tallies = g_async_queue_new();
    census->expected =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    census->unseen = g_hash_table_new(g_str_hash, g_str_equal);
    census->changed = g_hash_table_new(NULL, NULL);
    return census;
}

static void write_tally(const Census *census, const Tally *tally) {
    json_t *entry = json_deep_copy(tally->entry);
    json_object_set_new(entry, "launches", json_integer(tally->launches));
    json_object_set_new(entry, "microseconds", json_real(tally->microseconds));
    if (tally->has_refusal && !tally->launches)
        json_object_set_new(entry, JOURNAL_REFUSED, json_true());
    journal_add(census->journal, JOURNAL_TALLY, entry);
}

// It is written at once, since a process may end without a last flush.
Tally *census_add_tally(Census *census, const json_t *kernel) {
    Tally *tally = g_new0(Tally, 1);
    tally->entry = json_deep_copy(kernel);
    json_object_set_new(tally->entry, "id", journal_new_id(census->journal));
    g_async_queue_push(census->tallies, tally);
    write_tally(census, tally);
    return tally;
}

json_t *tally_id(const Tally *tally) {
    return json_copy(json_object_get(tally->entry, "id"));
}

static char *key_of(const Outline *launch) {
    return g_strdup_printf("%u %u %u %u %u %u %s", launch->grid[0], launch->grid[1],
                           launch->grid[2], launch->block[0], launch->block[1], launch->block[2],
                           launch->kernel);
}

void census_expect(Census *census, const Outline *launch, Tally *tally) {
    g_autofree char *key = key_of(launch);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&census->lock);
    GQueue *queue = g_hash_table_lookup(census->expected, key);
    if (!queue)
        g_hash_table_insert(census->expected, g_steal_pointer(&key), queue = g_queue_new());
    g_queue_push_tail(queue, tally);
    tally->launches++;
    g_hash_table_add(census->changed, tally);
}

static Tally *count_unseen(Census *census, const char *name) {
    Tally *tally = g_hash_table_lookup(census->unseen, name);
    if (!tally) {
        g_autoptr(json_t) kernel =
            json_pack("{so ss}", "kernel", pack_text(name), "no_ptx",
                      "the GPU or the driver launches it, as in a conditional node of a graph");
        tally = census_add_tally(census, kernel);
        g_hash_table_insert(census->unseen, g_strdup(name), tally);
    }
    tally->launches++;
    return tally;
}

// NULL if no such launch is expected.
static Tally *take_expected(Census *census, const Outline *launch, void *(*pop)(GQueue *queue)) {
    g_autofree char *key = key_of(launch);
    GQueue *queue = g_hash_table_lookup(census->expected, key);
    Tally *tally = queue ? pop(queue) : NULL;
    if (queue && g_queue_is_empty(queue))
        g_hash_table_remove(census->expected, key);
    return tally;
}

void census_withdraw(Census *census, const Outline *launch) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&census->lock);
    Tally *tally = take_expected(census, launch, g_queue_pop_tail);
    if (!tally)
        return;
    tally->launches--;
    tally->has_refusal = true;
    write_tally(census, tally);
}

void census_see_time(Census *census, const Outline *launch, double microseconds) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&census->lock);
    Tally *tally = take_expected(census, launch, g_queue_pop_head);
    tally = tally ? tally : count_unseen(census, launch->kernel);
    tally->microseconds += microseconds;
    g_hash_table_add(census->changed, tally);
}

void census_flush(Census *census) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&census->lock);
    GHashTableIter each;
    g_hash_table_iter_init(&each, census->changed);
    for (void *tally; g_hash_table_iter_next(&each, &tally, NULL);)
        write_tally(census, tally);
    g_hash_table_remove_all(census->changed);
}
