// Chooses the command.
#include <locale.h>
#include <signal.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/launcher/launcher.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
#define ROW(name, summary) {#name, command_##name},
    COMMANDS(ROW)
#undef ROW
};

// The index of the first word that is neither an option nor an option's value.
static int first_operand(char **argv) {
    int i = 1;
    while (argv[i] && argv[i][0] == '-' && argv[i][1] && strcmp(argv[i], "--") != 0)
        i += argv[i + 1] && request_option_takes_value(argv[i]) ? 2 : 1;
    return i;
}

static void carry_on(int signal G_GNUC_UNUSED) {
}

static void set_up_signals(void) {
    // Past `ulimit -f`, a write is to fail. Unlike SIG_IGN, a handler does not pass to a compiler.
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = carry_on, .sa_flags = SA_RESTART}, NULL);
    // If whoever started us ignores this, the status of each child would be thrown away.
    signal(SIGCHLD, SIG_DFL);
}

int main(int argc, char **argv) {
    // The user's locale is ignored, so that output is the same everywhere.
    setlocale(LC_CTYPE, "C.UTF-8");
    set_up_signals();

    g_autofree char *called = g_path_get_basename(argv[0]);
    if (strcmp(called, "cicc") == 0)
        return stand_in_for_cicc(argv);
    if (g_str_has_suffix(called, "ptxas"))
        return stand_in_for_ptxas(argv, NULL);

    int first = first_operand(argv);
    const char *word = argv[first];
    if (!word || word[0] == '-')
        return command_rewrite(argc, argv);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *name = g_strdelimit(g_strdup(commands[i].name), "_", '-');
        if (strcmp(word, name) == 0) {
            // Options may come before the command's name too.
            memmove(argv + 2, argv + 1, (first - 1) * sizeof *argv);
            argv[1] = name;
            return commands[i].run(argc - 1, argv + 1);
        }
    }
    if (launcher_knows(word))
        return launch_compiler(argv, first);
    if (!strpbrk(word, "./") && !g_file_test(word, G_FILE_TEST_EXISTS))
        return cli_usage_error(NULL, "'%s' is not a file, a command, nvcc or clang++", word);
    return command_rewrite(argc, argv);
}
