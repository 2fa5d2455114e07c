#include "runtime/capture/journal.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "engine/formats/pack.h"
#include "toolchain/write_all.h"

struct Journal {
    int file;
    const char *process;
    GMutex lock;
    GHashTable *said;
    unsigned ids;
};

Journal *journal_open(const char *folder, const char *process) {
    g_autofree char *path = g_build_filename(folder, JOURNAL_FILE, NULL);
    Journal journal = {.file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC), .process = process};
    if (journal.file < 0)
        return NULL;
    journal.said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return g_memdup2(&journal, sizeof journal);
}

// One write keeps the lines of several processes apart.
static void add(Journal *journal, const char *kind, json_t *entry, bool once) {
    g_autoptr(json_t) wrapped = json_pack("{so}", kind, entry);
    g_autofree char *dump = json_dumps(wrapped, JSON_COMPACT);
    g_autofree char *line = g_strconcat(dump ? dump : "?", "\n", NULL);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&journal->lock);
    if (!once || g_hash_table_add(journal->said, g_strdup(line)))
        write_all(journal->file, line, strlen(line), SIGXFSZ);
}

void journal_add(Journal *journal, const char *kind, json_t *entry) {
    add(journal, kind, entry, false);
}

void journal_add_once(Journal *journal, const char *kind, json_t *entry) {
    add(journal, kind, entry, true);
}

json_t *journal_new_id(Journal *journal) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&journal->lock);
    return json_sprintf("%s-%u", journal->process, journal->ids++);
}

void journal_note(Journal *journal, const json_t *kernel, const char *text, bool left_out) {
    journal_add_once(journal, JOURNAL_NOTE,
                     json_pack("{ss* ss* so sb}", "kernel", unpack_text(kernel, "kernel"), "ptx",
                               unpack_text(kernel, "ptx"), "text", pack_text(text), "left_out",
                               left_out));
}

void journal_fail(Journal *journal, const char *cause) {
    journal_add_once(journal, JOURNAL_FAILURE, pack_text(cause));
}
