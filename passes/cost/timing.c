#include "passes/cost/timing.h"

#include "ir/arena.h"
#include "passes/cost/scenario.h"

typedef enum {
    ROLE_WORK,      // it waits for its operands, and its results take time
    ROLE_RENAME,    // its results are ready when its operands are
    ROLE_CONDITION, // a branch that ptxas turns into predicates
} Role;

// A Task, laid out for the loop that meets it thousands of times.
typedef struct {
    const RegId *registers; // those read, then those written
    uint16_t reads, writes;
    RegId neighbour;
    unsigned loop;
    float slots;      // 0 if they have been issued with the head of its hammock
    float latency[2]; // by Scenario.is_cached
    uint8_t role;
    bool follows_stores, is_store, ends_stretch, ends_when_done;
} Beat;

typedef struct {
    double start;      // of the stretch
    double issued;     // in it
    double last_start; // of any of its instructions
    unsigned laggard;  // the loop of that one
    double stored, condition;
} Clock;

// The last run of a task. Tasks are counted from 1 here, and 0 is none.
typedef struct {
    double start;
    unsigned cause; // whose result it waited for
} Link;

typedef struct {
    double *waits;     // by task, from 0
    Link *links;       // by task
    unsigned *writers; // by register
    unsigned laggard, behind_store, behind_condition;
} Blame;

struct Timing {
    struct obstack arena;
    const Sketch *sketch;
    unsigned loops, registers;
    Beat *beats;           // by task
    double *hammock_slots; // by Node.index
    double *ready;         // by register
    double now;            // later than all of those, so that no walk need clear them
    double longest_latency;
    GHashTable *known; // the digest of a walk -> its waits
    Blame blame;       // empty until it is asked for
};

static float latency_of(const Machine *machine, const Task *task, bool is_cached) {
    if (task->source == SOURCE_CHIP)
        return machine->latency[task->work.pipe];
    if (task->source == SOURCE_L1 || is_cached)
        return machine->l1_latency;
    return task->source == SOURCE_L2 ? machine->l2_latency : machine->latency[PIPE_DRAM];
}

static Beat beat_of(Timing *timing, const Machine *machine, const Task *task, bool is_predicated) {
    const Instr *instr = task->instr;
    RegId *registers = ARENA_NEW(&timing->arena, RegId, instr->operand_count + 1);
    Beat beat = {
        .registers = registers,
        .neighbour = task->neighbour,
        .loop = task->loop,
        .slots = is_predicated ? 0 : task->work.slots,
        .latency = {latency_of(machine, task, false) * task->work.depth,
                    latency_of(machine, task, true) * task->work.depth},
        .role = instr->opcode == OP_BRA && !task->ends_stretch ? ROLE_CONDITION
                : !task->is_copy && task->work.slots > 0       ? ROLE_WORK
                                                               : ROLE_RENAME,
        .follows_stores = task->follows_stores,
        .is_store = task->is_store,
        .ends_stretch = task->ends_stretch,
        // A slow path tests its operands, and its last steps come after the branch.
        .ends_when_done = task->ends_stretch && ir_has_slow_path(instr),
    };
    FOR_EACH_READ (operand, instr)
        registers[beat.reads++] = operand->reg;
    FOR_EACH_WRITE (operand, instr)
        registers[beat.reads + beat.writes++] = operand->reg;
    timing->longest_latency = MAX(timing->longest_latency, beat.latency[false]);
    return beat;
}

Timing *timing_new(const Sketch *sketch, const Machine *machine, unsigned registers,
                   unsigned loops) {
    Timing *timing = g_new(Timing, 1);
    *timing = (Timing){.sketch = sketch,
                       .loops = loops,
                       .registers = registers,
                       .beats = g_new(Beat, sketch->tasks->len + 1),
                       .hammock_slots = g_new0(double, sketch->cfg->count),
                       .ready = g_new0(double, registers),
                       .known = g_hash_table_new(g_int64_hash, g_int64_equal)};
    arena_init(&timing->arena);
    for (unsigned node = 0; node < sketch->cfg->count; node++) {
        Piece piece = sketch->pieces[node];
        for (unsigned i = piece.first; i < piece.first + piece.count; i++)
            timing->beats[i] =
                beat_of(timing, machine, sketch_task(sketch, i), piece.is_predicated);
        for (unsigned i = piece.first + piece.count; i < piece.hammock_end; i++)
            timing->hammock_slots[node] += sketch_task(sketch, i)->work.slots;
    }
    return timing;
}

void timing_free(Timing *timing) {
    if (!timing)
        return;
    arena_free(&timing->arena);
    g_free(timing->beats);
    g_free(timing->hammock_slots);
    g_free(timing->ready);
    g_free(timing->blame.links);
    g_free(timing->blame.writers);
    g_hash_table_unref(timing->known);
    g_free(timing);
}

static inline void end_stretch(Clock *clock, unsigned loop, double *waits) {
    double stall = MAX(clock->last_start - (clock->start + clock->issued), 0);
    waits[clock->laggard] += stall;
    waits[loop] += MACHINE_BRANCH_LATENCY;
    clock->start += clock->issued + stall + MACHINE_BRANCH_LATENCY;
    clock->issued = 0;
}

// When the results are there, if the operands are at `start`.
static inline double work(Clock *clock, const Beat *beat, double start, bool is_cached,
                          const double *ready) {
    start = MAX(start, clock->start);
    if (beat->follows_stores)
        start = MAX(start, clock->stored);
    if (beat->is_store)
        clock->stored = MAX(clock->stored, start);
    double done = MAX(start + beat->latency[is_cached], ready[beat->neighbour]);
    start = beat->ends_when_done ? done : start;
    clock->laggard = start > clock->last_start ? beat->loop : clock->laggard;
    clock->last_start = MAX(clock->last_start, start);
    return done;
}

// `time` is when its operands are there, and `done` when its results are.
static void link_beat(Blame *blame, const Timing *timing, const Clock *clock, const Beat *beat,
                      double time, double done) {
    unsigned task = (unsigned)(beat - timing->beats) + 1, cause = blame->behind_condition;
    for (unsigned i = 0; i < beat->reads; i++)
        if (timing->ready[beat->registers[i]] >= time)
            cause = blame->writers[beat->registers[i]];
    if (beat->role == ROLE_WORK) {
        bool is_held = beat->follows_stores && clock->stored > time;
        Link link = {MAX(is_held ? clock->stored : time, clock->start),
                     is_held ? blame->behind_store : cause};
        blame->links[task] = link;
        if (beat->is_store && link.start >= clock->stored)
            blame->behind_store = link.cause;
        if ((beat->ends_when_done ? done : link.start) >= clock->last_start)
            blame->laggard = task;
    } else if (beat->role == ROLE_CONDITION) {
        blame->behind_condition = cause;
    }
    for (unsigned i = 0; i < beat->writes; i++)
        blame->writers[beat->registers[beat->reads + i]] = beat->role == ROLE_WORK ? task : cause;
}

// Shares out a stretch's stall along the chain of results that its last instruction waited for.
static void blame_stretch(const Blame *blame, const Clock *clock) {
    double time = clock->last_start, chain = time - clock->start;
    if (chain <= clock->issued)
        return;
    for (unsigned task = blame->laggard; task && time > clock->start;) {
        Link link = blame->links[task];
        // It may have run again since the trip that gave the result.
        bool is_stale = link.start >= time && (task != blame->laggard || time < clock->last_start);
        double start = is_stale ? clock->start : MAX(link.start, clock->start);
        blame->waits[task - 1] += (time - start) * (1 - clock->issued / chain);
        time = link.cause == task ? clock->start : start;
        task = link.cause;
    }
}

// `blame` may be NULL. It is inlined, so that choosing a plan does not pay for those tests.
__attribute__((always_inline)) static inline void walk(Timing *timing, const unsigned *path,
                                                       size_t length, bool is_cached, double *waits,
                                                       Blame *blame) {
    Clock clock = {.start = timing->now};
    double *ready = timing->ready;
    for (const unsigned *node = path; node < path + length; node++) {
        Piece piece = timing->sketch->pieces[*node];
        const Beat *first = timing->beats + piece.first;
        for (const Beat *beat = first; beat < first + piece.count; beat++) {
            clock.issued += beat->slots;
            double time = piece.is_predicated ? clock.condition : 0;
            for (unsigned i = 0; i < beat->reads; i++)
                time = MAX(time, ready[beat->registers[i]]);
            double operands_time = time;
            if (beat->role == ROLE_WORK)
                time = work(&clock, beat, time, is_cached, ready);
            else if (beat->role == ROLE_CONDITION)
                clock.condition = time;
            if (blame)
                link_beat(blame, timing, &clock, beat, operands_time, time);
            for (unsigned i = 0; i < beat->writes; i++)
                ready[beat->registers[beat->reads + i]] = time;
            if (blame && beat->ends_stretch) {
                blame_stretch(blame, &clock);
                blame->waits[beat - timing->beats] += MACHINE_BRANCH_LATENCY;
            }
            if (beat->ends_stretch)
                end_stretch(&clock, beat->loop, waits);
        }
        clock.issued += timing->hammock_slots[*node];
    }
    if (blame)
        blame_stretch(blame, &clock);
    end_stretch(&clock, 0, waits);
    timing->now = clock.start + timing->longest_latency;
}

static uint64_t digest_of(const unsigned *path, size_t length, bool is_cached) {
    uint64_t digest = (uint64_t)is_cached << 32;
    for (size_t i = 0; i < length; i++)
        digest = mix_bits(digest + path[i] + 1);
    return digest;
}

// Many scenarios and rounds lead the same way.
const double *timing_waits(Timing *timing, const unsigned *path, size_t length, bool is_cached) {
    uint64_t digest = digest_of(path, length, is_cached);
    double *waits = g_hash_table_lookup(timing->known, &digest);
    if (!waits) {
        waits = ARENA_NEW(&timing->arena, double, timing->loops);
        walk(timing, path, length, is_cached, waits, NULL);
        g_hash_table_insert(timing->known, arena_copy(&timing->arena, &digest, sizeof digest),
                            waits);
    }
    return waits;
}

void timing_blame(Timing *timing, const unsigned *path, size_t length, bool is_cached,
                  double *waits) {
    if (!timing->blame.links)
        timing->blame = (Blame){.links = g_new0(Link, timing->sketch->tasks->len + 1),
                                .writers = g_new0(unsigned, timing->registers)};
    timing->blame.waits = waits;
    g_autofree double *by_loop = g_new0(double, timing->loops);
    walk(timing, path, length, is_cached, by_loop, &timing->blame);
}
