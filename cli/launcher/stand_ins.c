// This program in the place of nvcc's cicc, and of ptxas.
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/launcher/launcher.h"
#include "runtime/jit/protocol.h"
#include "toolchain/dry_run.h"
#include "toolchain/locate.h"
#include "toolchain/occupancy_queries.h"
#include "toolchain/process.h"
#include "toolchain/ptxas_command.h"

// A file in memory that child programs can open by name.
static char *new_memory_file(GError **error) {
    int file = memfd_create("ptxopt", 0);
    if (file >= 0)
        return g_strdup_printf("/proc/self/fd/%d", file);
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno), "cannot make a file: %s",
                g_strerror(errno));
    return NULL;
}

static gboolean same_assembler(const void *first, const void *second) {
    const Ptxas *a = first;
    const Ptxas *b = second;
    return g_strcmp0(a->arch, b->arch) == 0 &&
           g_strv_equal((const char *const *)a->options, (const char *const *)b->options);
}

// How nvcc will assemble the PTX for `virtual_arch`. Empty if that code is not to be optimised.
static GPtrArray *assemblers_for(const Request *request, const char *virtual_arch,
                                 bool is_to_be_linked) {
    GPtrArray *assemblers = g_ptr_array_new_with_free_func((GDestroyNotify)ptxas_free);
    // With no step of its own the PTX is for the driver, whose compiler is ptxas by another name.
    g_autofree char *steps =
        g_strdup_printf("%s%s ptxas -arch=%s%s", g_getenv(STEPS_VARIABLE), virtual_arch,
                        virtual_arch, is_to_be_linked ? " -c" : "");
    g_auto(GStrv) lines = g_strsplit(steps, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = NULL;
        if (!g_shell_parse_argv(*line, NULL, &words, NULL) || !words[1] ||
            strcmp(words[0], virtual_arch) != 0)
            continue;
        g_auto(PtxasCommand) command = ptxas_command_read(words[1], words + 2);
        Ptxas *ptxas = command.ptxas;
        if (!command.optimises) {
            g_ptr_array_set_size(assemblers, 0);
            break;
        }
        if ((command.is_virtual && assemblers->len) ||
            g_ptr_array_find_with_equal_func(assemblers, ptxas, same_assembler, NULL))
            continue;
        const char *chosen = request->arguments.ptxas;
        char *path = g_find_program_in_path(chosen ? chosen : ptxas->path);
        if (path) {
            g_free(ptxas->path);
            ptxas->path = path;
        }
        g_ptr_array_add(assemblers, g_steal_pointer(&command.ptxas));
    }
    return assemblers;
}

// The command's own status, unless it could not run or was killed.
static int run_to_end(char **command) {
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (process_run(&(ProcessSetup){.command = command}, &status, &error) && WIFSIGNALED(status))
        process_succeeded(command[0], status, &error);
    return error ? (int)cli_fail(error) : WEXITSTATUS(status);
}

// "conv.compute_90.ptx", as nvcc --keep would call the file.
static char *label_for(char **cicc, const char *output) {
    int source = step_value(cicc, "--orig_src_file_name");
    if (!source || !strstr(output, "tmpxft_"))
        return g_strdup(output);
    g_autofree char *stem = g_path_get_basename(cicc[source]);
    char *dot = strrchr(stem, '.');
    if (dot)
        *dot = '\0';
    return g_strdup_printf("%s.%s.ptx", stem, cicc[step_value(cicc, "-arch")]);
}

static bool copy_file(const char *from, const char *to, GError **error) {
    g_autofree char *text = NULL;
    gsize length = 0;
    return g_file_get_contents(from, &text, &length, error) && cli_write(to, text, length, error);
}

// The launcher has become the compiler, which leaves its tools running when it is killed.
static void end_with_launcher(void) {
    const char *id = g_getenv(LAUNCHER_VARIABLE);
    if (id)
        process_end_with((GPid)g_ascii_strtoll(id, NULL, 10));
}

static bool is_listed(const char *variable, const char *virtual_arch) {
    const char *list = g_getenv(variable);
    g_auto(GStrv) words = g_strsplit(list ? list : "", " ", -1);
    return step_has(words, virtual_arch);
}

int stand_in_for_cicc(char **argv) {
    g_autofree char *real = g_strdup(g_getenv(CICC_VARIABLE));
    if (!real || !g_getenv(STEPS_VARIABLE))
        return cli_usage_error(NULL, "this cicc is for 'ptxopt nvcc' to run");
    end_with_launcher();
    argv[0] = real;
    int output_index = step_value(argv, "-o");
    int arch_index = step_value(argv, "-arch");
    if (!output_index || !arch_index || step_has(argv, "-lto") || step_has(argv, "--emit-optix-ir"))
        return launcher_exec(argv, NULL);
    g_auto(Request) request = {0};
    int status = launcher_request(&request);
    if (status != STATUS_DONE)
        return status;
    g_autoptr(GPtrArray) assemblers =
        assemblers_for(&request, argv[arch_index], step_has(argv, "--device-c"));
    if (!assemblers->len)
        return launcher_exec(argv, NULL);

    // The output appears only once it is final: an interrupted build must not find the original
    // PTX there and think it up to date.
    const char *output = argv[output_index];
    g_autoptr(GError) error = NULL;
    g_autofree char *original = new_memory_file(&error);
    if (!original)
        return cli_fail(error);
    argv[output_index] = original;
    status = run_to_end(argv);
    if (status != 0)
        return status;
    RewriteOptions *options = &request.settings->options;
    options->no_jit |= is_listed(SPENT_VARIABLE, argv[arch_index]);
    // The preprocessed source comes just before "-o".
    options->asks_occupancy |= file_asks_occupancy(argv[output_index - 2]);
    request.is_embedded = is_listed(EMBEDDED_VARIABLE, argv[arch_index]);
    g_autofree char *label = label_for(argv, output);
    g_autoptr(GString) text = launcher_rewrite_file(&request, original, label, assemblers);
    bool written = text ? cli_write(output, text->str, text->len, &error)
                        : copy_file(original, output, &error);
    return written ? STATUS_DONE : cli_fail(error);
}

static char *real_ptxas(const Request *request, const char *named, GError **error) {
    if (!named)
        named = request->arguments.ptxas ? request->arguments.ptxas : g_getenv(PTXAS_VARIABLE);
    g_autoptr(Ptxas) ptxas = ptxas_find(named, error);
    if (ptxas && !locate_is_stand_in(ptxas->path))
        return g_steal_pointer(&ptxas->path);
    if (ptxas || !named)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                    "cannot find the real ptxas; set " OPTIONS_VARIABLE "=--ptxas=PATH");
    return NULL;
}

int stand_in_for_ptxas(char **argv, const char *real) {
    // Clang's input is a temporary file, which it goes on to embed in the program.
    bool in_place = g_str_has_suffix(argv[0], "/clang-ptxas");
    end_with_launcher();
    g_auto(Request) request = {0};
    Status status = launcher_request(&request);
    if (status != STATUS_DONE)
        return status;
    g_autoptr(GError) error = NULL;
    g_autofree char *program = real_ptxas(&request, real, &error);
    if (!program)
        return cli_fail(error);
    g_auto(PtxasCommand) command = ptxas_command_read(program, argv + 1);
    char **words = command.words;
    // Under `ptxopt run` and `tune`, Triton's code is seen to from inside the real ptxas.
    if (g_getenv(JIT_CACHE_VARIABLE) && jit_is_triton_command((int)g_strv_length(words), words))
        return launcher_exec(words, NULL);
    if (step_has(words, "--version") || step_has(words, "-V")) {
        // Triton keys its cache by this text.
        g_autofree char *fingerprint = launcher_fingerprint(&request);
        status = run_to_end(words);
        printf("Through %s\n", fingerprint);
        return status;
    }

    g_autoptr(GPtrArray) assemblers = g_ptr_array_new();
    g_ptr_array_add(assemblers, command.ptxas);
    if (command.input_count > 1)
        fprintf(stderr, "ptxopt: warning: several inputs to one ptxas are not rewritten\n");
    const char *input = words[command.input];
    request.settings->options.no_jit |= !in_place;
    request.is_embedded = in_place;
    g_autoptr(GString) text = command.input_count == 1 && command.optimises
                                  ? launcher_rewrite_file(&request, input, input, assemblers)
                                  : NULL;
    if (text) {
        char *rewritten = in_place ? g_strdup(input) : new_memory_file(&error);
        g_free(words[command.input]);
        words[command.input] = rewritten;
        if (!rewritten || !cli_write(rewritten, text->str, text->len, &error))
            return cli_fail(error);
    }
    return launcher_exec(words, NULL);
}
