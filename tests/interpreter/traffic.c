// Volatile and atomic accesses: what each thread made, and whether it is only waiting.
#include "tests/interpreter/machine.h"

// A spin loop may read this many words in turn.
enum { MOST_POLLED_WORDS = 4 };
// After so many polls a lane lets the others of its warp run.
enum { PATIENCE = 16 };
// After so many with no write by anyone, it is taken to wait for ever.
enum { HOPELESS = 1024 };

typedef struct {
    const void *word; // where it is kept
    uint32_t name;    // the same in every run
    uint32_t repeats;
    bool is_poll;
} Access;

#define SEVERAL_THREADS GUINT_TO_POINTER(G_MAXUINT)

static void *thread_key(const Warp *warp, unsigned lane) {
    return GUINT_TO_POINTER(warp->index * LANES + lane + 1);
}

static void note_write(Warp *warp, unsigned lane, const void *word) {
    Machine *machine = warp->machine;
    void *writer = g_hash_table_lookup(machine->writers, word), *self = thread_key(warp, lane);
    g_hash_table_insert(machine->writers, (void *)word,
                        !writer || writer == self ? self : SEVERAL_THREADS);
    machine->ordered_writes++;
    warp->traffic[lane].polls = 0;
}

static bool was_just_read(const GArray *log, const void *word) {
    for (unsigned back = 1; back <= MIN(log->len, MOST_POLLED_WORDS); back++)
        if (g_array_index(log, Access, log->len - back).word == word)
            return true;
    return false;
}

static void note_poll(Warp *warp, unsigned lane, const void *word) {
    Traffic *traffic = &warp->traffic[lane];
    if (++traffic->polls % PATIENCE == 0)
        warp->dozing |= lane_bit(lane);
    bool in_vain =
        traffic->writes_seen == warp->machine->ordered_writes && was_just_read(traffic->log, word);
    traffic->polls_in_vain = in_vain ? traffic->polls_in_vain + 1 : 0;
    traffic->writes_seen = warp->machine->ordered_writes;
}

void traffic_record(Warp *warp, const Op *op, unsigned lane, Cell cell, bool is_poll) {
    if (!(op->form->flags & FLAG_ORDERED) || !cell.data)
        return;
    warp->yields = true;
    if (!warp->traffic[lane].log)
        warp->traffic[lane].log = g_array_new(false, false, sizeof(Access));
    (is_poll ? note_poll : note_write)(warp, lane, cell.data);

    GArray *log = warp->traffic[lane].log;
    Access access = {cell.data, cell.name, 1, is_poll};
    Access *last = log->len ? &g_array_index(log, Access, log->len - 1) : NULL;
    if (last && last->word == access.word && last->is_poll == is_poll)
        last->repeats++;
    else
        g_array_append_val(log, access);
}

bool traffic_waits_in_vain(const Warp *warp, LaneMask lanes) {
    FOR_EACH_LANE (lane, lanes)
        if (warp->traffic[lane].polls_in_vain < HOPELESS ||
            warp->traffic[lane].writes_seen != warp->machine->ordered_writes)
            return false;
    return true;
}

// How often a thread polls a word that another one writes depends on the schedule.
static bool is_wait(const Warp *warp, unsigned lane, const Access *access) {
    const void *writer = g_hash_table_lookup(warp->machine->writers, access->word);
    return access->is_poll && writer && writer != thread_key(warp, lane);
}

// A wait counts once, and not at all if the thread comes back to the word before it moves on.
static unsigned times_counted(const Warp *warp, unsigned lane, unsigned index) {
    const GArray *log = warp->traffic[lane].log;
    const Access *access = &g_array_index(log, Access, index);
    if (!is_wait(warp, lane, access))
        return access->repeats;
    for (unsigned ahead = 1; ahead <= MOST_POLLED_WORDS && index + ahead < log->len; ahead++) {
        if (access[ahead].word == access->word)
            return 0;
        if (!is_wait(warp, lane, &access[ahead]))
            break;
    }
    return 1;
}

void traffic_digest(Warp *warp) {
    for (unsigned lane = 0; lane < LANES; lane++) {
        g_autoptr(GArray) log = warp->traffic[lane].log;
        uint64_t digest = 0;
        for (unsigned i = 0; log && i < log->len; i++)
            for (unsigned times = times_counted(warp, lane, i); times; times--)
                digest = (digest + g_array_index(log, Access, i).name) * 1000003;
        warp->machine->ordered_traffic = warp->machine->ordered_traffic * 31 + digest;
        warp->traffic[lane] = (Traffic){0};
    }
}
