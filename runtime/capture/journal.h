// What the processes of a captured program tell the capture: lines of JSON in one file. Any thread
// may call.
#pragma once

#include "engine/formats/stored.h"

typedef struct Journal Journal;

// NULL if the folder has none. `process` is a name that no other has, and is not copied.
Journal *journal_open(const char *folder, const char *process);
// Takes `entry`, which becomes the value of the line's only key, `kind`.
void journal_add(Journal *journal, const char *kind, json_t *entry);
// Likewise, unless just that has been added by this function before.
void journal_add_once(Journal *journal, const char *kind, json_t *entry);
// A name that no other call gives, in any process.
json_t *journal_new_id(Journal *journal);

// `kernel` is an object that names one, or NULL. `left_out`: a launch is missing because of it.
void journal_note(Journal *journal, const json_t *kernel, const char *text, bool left_out);
// Makes the whole capture fail.
void journal_fail(Journal *journal, const char *cause);

// The launch file that the lines add up to.
json_t *journal_gather(const char *folder, GError **error);

#define JOURNAL_FILE "journal"
// The kinds. Of lines with one "id", the last counts.
#define JOURNAL_LAUNCH "launch" // as in a launch file, and the ids of its "tally" and "shape"
#define JOURNAL_TALLY "tally"   // as in a capture's "kernels", for some of a kernel's launches
#define JOURNAL_SHAPE "shape"   // what is "varying" in the launches of one shape
#define JOURNAL_OCCUPANCY "occupancy"
#define JOURNAL_NOTE "note"
#define JOURNAL_FAILURE "failure"
// A key of a tally, if the driver has refused all of its launches.
#define JOURNAL_REFUSED "refused"
