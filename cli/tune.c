// ptxopt tune
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/shared/session.h"
#include "engine/formats/tuning.h"
#include "runtime/tune/tuner.h"

enum { BAR_WIDTH = 20, NAME_WIDTH = 24 };

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): set by a signal
static volatile sig_atomic_t interrupted;

static void on_interrupt(int signal G_GNUC_UNUSED) {
    interrupted = true;
}

typedef struct {
    Session session;
    double seconds;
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
    g_autofree char *steps = plan ? tuning_describe_plan(plan) : NULL;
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

static void report(const Tune *tune, const Tuned *tuned) {
    const Subject *subject = tune->subject;
    g_autofree char *steps = tuning_describe_plan(tuned->plan);
    json_array_append_new(tune->rows,
                          json_pack("{ss si sf sf ss si si sf}", "kernel", subject->kernel->name,
                                    "launches", (int)subject->launches->len, "speedup",
                                    tuned->speedups.mean, "worst", tuned->speedups.worst, "plan",
                                    steps, "assembled", (int)tuned->assembled, "timed",
                                    (int)tuned->timed, "seconds", tuned->seconds));
    if (tune->session.arguments.json)
        return;
    fprintf(stderr, "%s: %.2fx", subject->name, tuned->speedups.mean);
    if (subject->launches->len > 1)
        fprintf(stderr, " over %u launches, at worst %.2fx", subject->launches->len,
                tuned->speedups.worst);
    fprintf(stderr, " (%u plans timed in %.1f s): %s\n", tuned->timed, tuned->seconds, steps);
}

// Returns whether the kernel has a new entry.
static bool tune_kernel(Tune *tune) {
    const Session *session = &tune->session;
    const Subject *subject = tune->subject;
    const TunerOptions options = {.worker = session->worker,
                                  .ptxas = session->ptxas,
                                  .jobs = (unsigned)tune->jobs,
                                  .seconds = tune->seconds,
                                  .timeout = session->timeout,
                                  .cold = session->cold,
                                  .occupancy_query = session->file->occupancy_query,
                                  .tolerance = session_tolerance(session),
                                  .profile = given_profile(tune),
                                  .interrupted = &interrupted,
                                  .on_progress = on_progress,
                                  .on_trouble = on_trouble,
                                  .data = tune};
    g_autoptr(GError) error = NULL;
    Tuned tuned;
    if (subject->obstacle ||
        !tuner_run(subject->kernel, subject->launches, &options, &tuned, &error)) {
        const char *cause = error ? error->message : subject->obstacle;
        g_autofree char *message = g_strconcat("not tuned: ", cause, NULL);
        on_trouble(NULL, message, tune);
        json_array_append_new(tune->rows, json_pack("{ss so}", "kernel", subject->kernel->name,
                                                    "message", cli_json_text(cause)));
        return false;
    }
    g_autoptr(Plan) plan = tuned.plan;
    erase_bar(tune);
    // A search that was cut short with nothing in hand has not shown that the original is best.
    if (tuned.was_cut_short && !plan->steps->len) {
        on_trouble(NULL, "not tuned: the search was cut short before it found a gain", tune);
        return false;
    }
    report(tune, &tuned);
    tuning_record(tune->tuning, subject->kernel, session->ptxas->arch, plan,
                  worker_device(session->worker), tuned.speedups.mean);
    return true;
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
    unsigned done = 0;
    FOR_EACH_IN (Subject, subject, tune->session.subjects) {
        tune->subject = subject;
        done += !interrupted && tune_kernel(tune);
    }
    if (!done)
        return cli_error("no kernel was tuned");
    g_autoptr(GError) error = NULL;
    if (!save(tune, &error) ||
        (tune->session.arguments.json &&
         !cli_write_json(NULL,
                         json_pack("{si ss sb sO}", "version", 1, "device",
                                   worker_device(tune->session.worker), "interrupted",
                                   (int)interrupted, "kernels", tune->rows),
                         &error)))
        return cli_fail(error);
    return STATUS_DONE;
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
                         .jobs = (int)g_get_num_processors(),
                         .tuning = tuning_new(),
                         .rows = json_array(),
                         .shows_bar = isatty(STDERR_FILENO)};
    const GOptionEntry entries[] = {
        {"budget", 0, 0, G_OPTION_ARG_DOUBLE, &tune.seconds,
         "The most time to spend on each kernel (15)", "SECONDS"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &tune.jobs, "Runs of ptxas at a time (one a core)", "N"},
        {"profile", 0, 0, G_OPTION_ARG_FILENAME, &tune.profile_path,
         "Choose sites by this profile, in place of a fresh one", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    const Syntax syntax = {
        .name = "tune",
        .usage = "IN.ptx -o IN.tune -- PROGRAM ARGS...",
        .summary = "Searches on the GPU for each kernel's fastest plan on the program's launches,\n"
                   "and writes a tuning file for --tuning. Ctrl-C keeps the best so far.",
        .examples = "Example:\n"
                    "  ptxopt tune conv.ptx -o conv.tune -- ./app input.bin\n"
                    "  ptxopt --tuning conv.tune nvcc -O3 -arch=sm_90 conv.cu -o app\n",
        .takes = TAKES_OUTPUT,
        .file_count = 1,
        .entries = {entries},
    };
    Status status = session_parse(syntax, true, argc, argv, &tune.session);
    if (status)
        return status;
    if (!tune.session.arguments.output)
        return cli_usage_error(syntax.name, "name the tuning file with -o");
    if (!isfinite(tune.seconds) || tune.seconds <= 0 || tune.jobs < 1)
        return cli_usage_error(syntax.name, "--budget and --jobs must be above 0");
    status = read_files(&tune);
    status = status ? status : session_start(&tune.session);
    if (status)
        return status;
    return tune_all(&tune);
}
