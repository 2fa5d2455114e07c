// ptxopt check
#include <stdio.h>

#include "cli/shared/session.h"
#include "engine/fingerprint.h"
#include "parser/parse.h"
#include "runtime/tune/runnable.h"

// Before B is blamed for a difference, A has this many more runs in which to differ from itself.
enum { SECOND_THOUGHTS = 8 };

typedef enum {
    RESULT_EQUAL,
    RESULT_CLOSE,
    RESULT_DIFFERENT,
    RESULT_NOT_DETERMINISTIC,
    RESULT_FAULT,
    RESULT_HANG,
    RESULT_NOT_RUN,
} Result;

static const struct {
    const char *code, *words;
} results[] = {
    [RESULT_EQUAL] = {"equal", "same results"},
    [RESULT_CLOSE] = {"close", "results within the tolerance"},
    [RESULT_DIFFERENT] = {"different", "results differ"},
    [RESULT_NOT_DETERMINISTIC] = {"not-deterministic", "not deterministic (see --tolerance)"},
    [RESULT_FAULT] = {"fault", "failed"},
    [RESULT_HANG] = {"hang", "failed"},
    [RESULT_NOT_RUN] = {"not-run", "not checked"},
};

typedef struct {
    Result result;
    const char *file; // that is at fault; may be NULL
    char *message;
    Difference *difference;
    bool is_deterministic;
    Timing timing;
    json_t *hashes;
} Finding;

static void finding_clear(Finding *finding) {
    g_free(finding->message);
    difference_free(finding->difference);
    json_decref(finding->hashes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Finding, finding_clear)

typedef struct {
    const Session *session;
    GBytes *rewritten;
    json_t *rows; // NULL: print text
    Status status;
} Check;

static bool repeat_original(const Check *check, unsigned launch, unsigned times,
                            const Tolerance *tolerance, Finding *finding, GError **error) {
    Difference *difference = NULL;
    finding->file = check->session->arguments.files[0];
    if (!worker_repeat(check->session->worker, launch, times, tolerance, &difference, error))
        return false;
    if (difference) {
        difference_free(finding->difference);
        finding->difference = difference;
        finding->result = RESULT_NOT_DETERMINISTIC;
        finding->is_deterministic = false;
    }
    return true;
}

static bool compare_within(const Check *check, unsigned launch, const Tolerance *tolerance,
                           Finding *finding, GError **error) {
    g_clear_pointer(&finding->difference, difference_free);
    finding->result = tolerance ? RESULT_CLOSE : RESULT_EQUAL;
    if (!repeat_original(check, launch, 1, tolerance, finding, error) || finding->difference)
        return !*error;
    finding->file = check->session->arguments.files[1];
    if (!worker_compare(check->session->worker, launch, check->rewritten, tolerance,
                        &finding->difference, error))
        return false;
    if (!finding->difference)
        return true;
    finding->result = RESULT_DIFFERENT;
    return repeat_original(check, launch, SECOND_THOUGHTS, tolerance, finding, error);
}

static bool examine(const Check *check, unsigned launch, Finding *finding, GError **error) {
    const Session *session = check->session;
    const Tolerance *tolerance = session_tolerance(session);
    if (!compare_within(check, launch, NULL, finding, error) ||
        (finding->difference && tolerance &&
         !compare_within(check, launch, tolerance, finding, error)))
        return false;
    if (check->rows && !(finding->hashes = worker_hashes(session->worker, launch, error)))
        return false;
    const Rounds rounds = {.least = 15, .most = 301, .seconds = 0.25, .cold = session->cold};
    return finding->difference ||
           worker_time(session->worker, launch, check->rewritten, &rounds, &finding->timing, error);
}

static json_t *timing_to_json(const Timing *timing) {
    if (!timing->rounds)
        return NULL;
    return json_pack("{sf sf sf s[ff] si ss}", "a_microseconds", timing->original, "b_microseconds",
                     timing->candidate, "speedup", timing->speedup, "interval", timing->low,
                     timing->high, "rounds", (int)timing->rounds, "verdict",
                     speed_name(statistics_verdict(timing)));
}

static json_t *finding_to_json(const Subject *subject, const Launch *launch,
                               const Finding *finding) {
    return json_pack(
        "{ss so ss so so so so so? sO?}", "kernel", subject->kernel->name, "index",
        launch ? json_integer(launch->index) : json_null(), "result", results[finding->result].code,
        "deterministic", finding->message ? json_null() : json_boolean(finding->is_deterministic),
        "file", cli_json_text(finding->message ? finding->file : NULL), "message",
        cli_json_text(finding->message), "difference", difference_to_json(finding->difference),
        "timing", timing_to_json(&finding->timing), "hashes", finding->hashes);
}

static void print_finding(const Subject *subject, const Launch *launch, const Finding *finding) {
    const Timing *timing = &finding->timing;
    printf("%s", subject->name);
    if (launch)
        printf(", launch %u", launch->index);
    printf(": %s", results[finding->result].words);
    if (finding->message) {
        printf(": %s%s%s\n", finding->file ? finding->file : "", finding->file ? ": " : "",
               finding->message);
    } else if (finding->difference) {
        g_autofree char *text = difference_text(finding->difference);
        printf(": %s\n", text);
    } else {
        printf("%s; %.1f us -> %.1f us, %.3fx (%.3f to %.3f): %s\n",
               finding->is_deterministic ? "" : " (not deterministic)", timing->original,
               timing->candidate, timing->speedup, timing->low, timing->high,
               speed_name(statistics_verdict(timing)));
    }
    fflush(stdout);
}

static void record(Check *check, const Subject *subject, const Launch *launch,
                   const Finding *finding) {
    if (check->rows)
        json_array_append_new(check->rows, finding_to_json(subject, launch, finding));
    else
        print_finding(subject, launch, finding);
    if (finding->result > RESULT_CLOSE)
        check->status = STATUS_FAILED;
    else if (!check->status && statistics_verdict(&finding->timing) == SPEED_SLOWER)
        check->status = STATUS_SLOWER;
}

static void check_launch(Check *check, const Subject *subject, unsigned launch) {
    g_auto(Finding) finding = {.is_deterministic = true};
    g_autoptr(GError) error = NULL;
    if (!examine(check, launch, &finding, &error)) {
        finding.result = g_error_matches(error, DRIVER_ERROR, DRIVER_ERROR_FAULTED) ? RESULT_FAULT
                         : g_error_matches(error, DRIVER_ERROR, DRIVER_ERROR_HUNG)  ? RESULT_HANG
                                                                                   : RESULT_NOT_RUN;
        finding.message = g_strdup(error->message);
    }
    record(check, subject, check->session->file->launches->pdata[launch], &finding);
}

static Status check_all(const Session *session, GBytes *original, GBytes *rewritten) {
    Check check = {session, rewritten, session->arguments.json ? json_array() : NULL, STATUS_DONE};
    worker_set_original(session->worker, original);
    FOR_EACH_IN (Subject, subject, session->subjects) {
        if (subject->obstacle) {
            g_auto(Finding)
                finding = {.result = RESULT_NOT_RUN, .message = g_strdup(subject->obstacle)};
            record(&check, subject, NULL, &finding);
        }
        for (unsigned i = 0; !subject->obstacle && i < subject->launches->len; i++) {
            worker_release(session->worker);
            worker_set_timeout(session->worker, session_timeout(session, subject));
            check_launch(&check, subject, g_array_index(subject->launches, unsigned, i));
        }
    }
    g_autoptr(GError) error = NULL;
    if (check.rows &&
        !cli_write_json(NULL,
                        json_pack("{si ss so}", "version", 1, "device",
                                  worker_device(session->worker), "launches", check.rows),
                        &error))
        return cli_fail(error);
    return check.status;
}

// For the kernels of the subjects.
static PtxasRun *start_assembly(const Session *session, const Module *module) {
    g_autoptr(GHashTable) wanted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool is_whole = false;
    FOR_EACH_IN (Subject, subject, session->subjects) {
        g_hash_table_add(wanted, fingerprint_name(subject->symbol));
        is_whole |= runnable_needs_whole_module(subject->kernel);
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH_IN (Function, function, module->functions) {
        g_autofree char *name = fingerprint_name(function->name);
        if (!is_whole && function->is_kernel && g_hash_table_contains(wanted, name))
            g_ptr_array_add(names, (char *)function->name);
    }
    g_ptr_array_add(names, NULL);
    const Subject *first = session->subjects->pdata[0];
    return ptxas_start(first->ptxas, NULL, module->text, module->length,
                       (const char *const *)names->pdata);
}

// NULL after printing why.
static Assembly *finish_assembly(PtxasRun *run, const Module *module) {
    g_autoptr(GError) error = NULL;
    Assembly *assembly = ptxas_finish(run, &error);
    if (!assembly)
        fprintf(stderr, "%s: error: it does not assemble:\n%s\n", module->path, error->message);
    return assembly;
}

int command_check(int argc, char **argv) {
    const Syntax syntax = {
        .name = "check",
        .usage = "A.ptx B.ptx -- PROGRAM ARGS...",
        .summary = "Runs the program's launches with both files' kernels on the GPU, compares all\n"
                   "memory bit for bit and times both. Exits with 1 if the results differ and\n"
                   "with 3 if B is slower.",
        .examples = "Examples:\n"
                    "  ptxopt check conv.ptx conv.opt.ptx -- ./app input.bin\n"
                    "  ptxopt check conv.ptx conv.opt.ptx --launch conv.json --cold\n",
        .file_count = 2,
    };
    g_auto(Session) session = {0};
    Status status = session_parse(syntax, true, argc, argv, &session);
    if (status)
        return status;
    g_autoptr(GError) error = NULL;
    g_autoptr(Module) other = parse_file(session.arguments.files[1], &error);
    if (!other)
        return cli_fail(error);
    status = session_start(&session);
    if (status)
        return status;

    PtxasRun *second = start_assembly(&session, other);
    g_autoptr(Assembly) a =
        finish_assembly(start_assembly(&session, session.module), session.module);
    g_autoptr(Assembly) b = finish_assembly(second, other);
    if (!a || !b)
        return STATUS_FAILED;
    return check_all(&session, a->cubin, b->cubin);
}
