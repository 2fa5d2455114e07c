// ptxopt tune
#include <errno.h>
#include <float.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/shared/session.h"
#include "cli/tune_report.h"
#include "engine/formats/tuning.h"

enum { BAR_WIDTH = 20, NAME_WIDTH = 24 };
// The shortest search runs a launch about this often.
enum { LEAST_RUNS = 12 };
// Of a total budget: what a kernel gets however small its share, and too little to start on.
#define FAIR_SECONDS 2.0
#define USELESS_SECONDS 0.25

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): set by a signal
static volatile sig_atomic_t interrupted;

static void on_interrupt(int signal G_GNUC_UNUSED) {
    interrupted = true;
}

typedef struct {
    Session session;
    double seconds, total_seconds;
    int jobs;
    char *profile_path;
    GPtrArray *profiles; // may be NULL
    Tuning *tuning;      // what this run has measured
    json_t *rows;
    bool shows_bar;
    const Subject *subject;
} Tune;

static void tune_clear(Tune *tune) {
    session_clear(&tune->session);
    g_free(tune->profile_path);
    g_clear_pointer(&tune->profiles, g_ptr_array_unref);
    tuning_free(tune->tuning);
    json_decref(tune->rows);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tune, tune_clear)

static void erase_bar(const Tune *tune) {
    if (tune->shows_bar)
        fputs("\r\033[K", stderr);
}

static void on_progress(double share, unsigned timed, double best, void *data) {
    const Tune *tune = data;
    g_autofree char *bar = g_strnfill((size_t)(MIN(share, 1) * BAR_WIDTH), '#');
    if (tune->shows_bar)
        fprintf(stderr, "\r%.*s [%-*s] %u timed, best %.2fx\033[K", NAME_WIDTH, tune->subject->name,
                BAR_WIDTH, bar, timed, best);
}

static void on_trouble(const Plan *plan, const char *message, void *data) {
    const Tune *tune = data;
    g_autofree char *steps = plan ? plan_describe(plan) : NULL;
    erase_bar(tune);
    fprintf(stderr, "ptxopt: warning: %s: %s%s%s%s\n", tune->subject->name,
            plan ? "dropped the plan " : "", plan ? steps : "", plan ? ": " : "", message);
}

static const KernelProfile *given_profile(const Tune *tune) {
    const KernelProfile *profile =
        tune->profiles ? profile_find(tune->profiles, tune->subject->kernel) : NULL;
    if (tune->profiles && !profile)
        fprintf(stderr, "ptxopt: note: %s has no profile of %s as it is now; making one\n",
                tune->profile_path, tune->subject->name);
    return profile;
}

typedef enum { KERNEL_FAILED, KERNEL_OUT_OF_TIME, KERNEL_TUNED } KernelResult;

// The table names a kernel that has no PTX; a program may have hundreds.
static KernelResult give_up(const Tune *tune, KernelResult result, const char *cause) {
    g_autofree char *message = g_strconcat("not tuned: ", cause, NULL);
    if (!tune->subject->share || (tune->subject->kernel && result == KERNEL_FAILED))
        on_trouble(NULL, message, (void *)tune);
    json_array_append_new(tune->rows, tune_row_of_failure(tune->subject, cause));
    return result;
}

static KernelResult search(Tune *tune, double seconds) {
    const Session *session = &tune->session;
    const Subject *subject = tune->subject;
    const TunerOptions options = {.worker = session->worker,
                                  .file = session->file,
                                  .ptxas = subject->ptxas,
                                  .jobs = (unsigned)tune->jobs,
                                  .seconds = seconds,
                                  .timeout = session_timeout(session, subject),
                                  .cold = session->cold,
                                  .tolerance = session_tolerance(session),
                                  .profile = given_profile(tune),
                                  .interrupted = &interrupted,
                                  .on_progress = on_progress,
                                  .on_trouble = on_trouble,
                                  .data = tune};
    g_autoptr(GError) error = NULL;
    Tuned tuned;
    bool has_run = tuner_run(subject->kernel, subject->launches, &options, &tuned, &error);
    erase_bar(tune);
    if (!has_run)
        return give_up(tune, KERNEL_FAILED, error->message);
    g_autoptr(Plan) plan = tuned.plan;
    // A search that was cut short with nothing in hand has not shown that the original is best.
    if (tuned.was_cut_short && !plan->steps->len)
        return give_up(tune, KERNEL_OUT_OF_TIME, "the search was cut short before it found a gain");
    json_t *row = tune_row(subject, &tuned);
    json_array_append_new(tune->rows, row);
    if (!session->arguments.json)
        tune_print_row(row);
    tuning_record(tune->tuning, subject->kernel, subject->ptxas->arch, plan,
                  worker_device(session->worker), tuned.speedups.mean);
    return KERNEL_TUNED;
}

// What is left of the total budget goes to the kernels that are left, by their shares.
static double seconds_for(const Tune *tune, unsigned first, double left) {
    const GPtrArray *subjects = tune->session.subjects;
    double shares = 0;
    for (unsigned i = first; i < subjects->len; i++) {
        const Subject *subject = subjects->pdata[i];
        shares += subject->obstacle ? 0 : MAX(subject->share, DBL_EPSILON);
    }
    double due = left * MAX(tune->subject->share, DBL_EPSILON) / shares;
    return MIN(tune->seconds, MAX(due, MIN(left, FAIR_SECONDS)));
}

static KernelResult tune_kernel(Tune *tune, unsigned index, double left) {
    const Subject *subject = tune->subject = tune->session.subjects->pdata[index];
    if (subject->obstacle)
        return give_up(tune, KERNEL_FAILED, subject->obstacle);
    if (interrupted || left < MIN(USELESS_SECONDS, tune->total_seconds / 2))
        return give_up(tune, KERNEL_OUT_OF_TIME,
                       interrupted ? "the run was interrupted" : "--total-budget is spent");
    double seconds = seconds_for(tune, index, left);
    double launch = subject->microseconds / G_USEC_PER_SEC / (double)MAX(subject->count, 1);
    if (LEAST_RUNS * launch <= seconds)
        return search(tune, seconds);
    g_autofree char *cause =
        g_strdup_printf("a launch takes %.3g s, so it needs a --budget of %.0f or more", launch,
                        ceil(LEAST_RUNS * launch));
    return give_up(tune, KERNEL_OUT_OF_TIME, cause);
}

static Tuning *read_output(const char *path, GError **error) {
    g_autoptr(Tuning) old = tuning_new();
    return !cli_output_has_contents(path) || tuning_read(old, path, error) ? g_steal_pointer(&old)
                                                                           : NULL;
}

// The file is read anew, since another run may have added to it during the search.
static bool save(const Tune *tune, GError **error) {
    const char *output = tune->session.arguments.output;
    G_GNUC_UNUSED g_auto(OutputLock) lock = cli_lock_output(output);
    g_autoptr(Tuning) all = read_output(output, error);
    if (!all)
        return false;
    tuning_update(all, tune->tuning);
    g_autofree char *text = tuning_text(all);
    return cli_write(output, text, strlen(text), error);
}

static Status tune_all(Tune *tune) {
    // A second Ctrl-C ends the program at once.
    const struct sigaction action = {.sa_handler = on_interrupt,
                                     .sa_flags = SA_RESTART | SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    gint64 start = g_get_monotonic_time();
    KernelResult best = KERNEL_FAILED;
    for (unsigned i = 0; i < tune->session.subjects->len; i++) {
        double spent = (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
        KernelResult result = tune_kernel(tune, i, tune->total_seconds - spent);
        best = MAX(best, result);
    }
    g_autoptr(json_t) document =
        json_pack("{si ss sb sO}", "version", 1, "device", worker_device(tune->session.worker),
                  "interrupted", (int)interrupted, "kernels", tune->rows);
    tune_add_totals(document, tune->rows);
    bool wants_json = tune->session.arguments.json;
    if (!wants_json)
        tune_print_table(document);
    g_autoptr(GError) error = NULL;
    if ((best != KERNEL_FAILED && !save(tune, &error)) ||
        (wants_json && !cli_write_json(NULL, g_steal_pointer(&document), &error)))
        return cli_fail(error);
    return best == KERNEL_FAILED ? cli_error("no kernel was tuned") : STATUS_DONE;
}

// All that could waste the search is tried first.
static Status read_files(Tune *tune) {
    g_autoptr(GError) error = NULL;
    const char *output = tune->session.arguments.output;
    g_autofree char *folder = g_path_get_dirname(output);
    g_autoptr(Tuning) old = read_output(output, &error);
    if (!old)
        return cli_fail(error);
    FOR_EACH_IN (char, warning, tuning_warnings(old))
        fprintf(stderr, "%s\n", warning);
    if (access(output, F_OK) != 0 && strcmp(output, "-") != 0 && access(folder, W_OK) != 0)
        return cli_error("cannot write %s: %s", output, g_strerror(errno));
    if (tune->profile_path && !(tune->profiles = profile_read(tune->profile_path, &error)))
        return cli_fail(error);
    return STATUS_DONE;
}

int command_tune(int argc, char **argv) {
    g_auto(Tune) tune = {.seconds = TUNER_DEFAULT_SECONDS,
                         .total_seconds = INFINITY,
                         .jobs = (int)g_get_num_processors(),
                         .tuning = tuning_new(),
                         .rows = json_array(),
                         .shows_bar = isatty(STDERR_FILENO)};
    const GOptionEntry entries[] = {
        {"budget", 0, 0, G_OPTION_ARG_DOUBLE, &tune.seconds,
         "The most time to spend on each kernel (15)", "SECONDS"},
        {"total-budget", 0, 0, G_OPTION_ARG_DOUBLE, &tune.total_seconds,
         "The most time to spend on all kernels, the slowest first", "SECONDS"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &tune.jobs, "Runs of ptxas at a time (one a core)", "N"},
        {"profile", 0, 0, G_OPTION_ARG_FILENAME, &tune.profile_path,
         "Choose sites by this profile, in place of a fresh one", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    const Syntax syntax = {
        .name = "tune",
        .usage = "[IN.ptx] -o FILE -- PROGRAM ARGS...",
        .summary = "Searches on the GPU for each kernel's fastest plan on the program's launches,\n"
                   "and writes a tuning file for --tuning. Ctrl-C keeps the best so far.",
        .examples = "Example:\n"
                    "  ptxopt tune -o app.tune -- ./app input.bin\n"
                    "  ptxopt --tuning app.tune nvcc -O3 -arch=sm_90 app.cu -o app\n",
        .takes = TAKES_OUTPUT | TAKES_FEWER_FILES,
        .file_count = 1,
        .entries = {entries},
    };
    Status status = session_parse(syntax, true, argc, argv, &tune.session);
    if (status)
        return status;
    if (!tune.session.arguments.output)
        return cli_usage_error(syntax.name, "name the tuning file with -o");
    if (!isfinite(tune.seconds) || tune.seconds <= 0 || !(tune.total_seconds > 0) || tune.jobs < 1)
        return cli_usage_error(syntax.name, "--budget, --total-budget and --jobs must be above 0");
    status = read_files(&tune);
    status = status ? status : session_start(&tune.session);
    if (status)
        return status;
    return tune_all(&tune);
}
