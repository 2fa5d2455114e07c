// Chooses the command.
#include <locale.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/launcher.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
#define ROW(name, summary) {#name, command_##name},
    COMMANDS(ROW)
#undef ROW
};

int main(int argc, char **argv) {
    // Numbers stay in the C locale, so that output is the same everywhere.
    setlocale(LC_CTYPE, "");

    g_autofree char *called = g_path_get_basename(argv[0]);
    if (strcmp(called, "cicc") == 0)
        return stand_in_for_cicc(argv);
    if (g_str_has_suffix(called, "ptxas"))
        return stand_in_for_ptxas(argv, NULL);

    for (size_t i = 0; argc > 1 && i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *name = g_strdelimit(g_strdup(commands[i].name), "_", '-');
        if (strcmp(argv[1], name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    }
    int compiler = launcher_find_compiler(argv);
    return compiler ? launch_compiler(argv, compiler) : command_rewrite(argc, argv);
}
