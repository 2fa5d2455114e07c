#include "toolchain/ptxas_command.h"

#include <string.h>

#include "toolchain/options_file.h"

typedef enum { KEEP, DROP, ARCH, LEVEL, DEBUG, LINE_INFO, LINK, LIMIT } Role;

typedef struct {
    const char *name, *alias;
    bool has_value;
    Role role;
} Option;

// Only these options matter, or have a value that could be taken for an input file.
static const Option known_options[] = {
    {"--output-file", "-o", true, DROP},
    {"--entry", "-e", true, DROP},
    {"--verbose", "-v", false, DROP},
    {"--suppress-debug-info", "-suppress-debug-info", false, DROP},
    {"--gpu-name", "-arch", true, ARCH},
    {"--opt-level", "-O", true, LEVEL},
    {"--device-debug", "-g", false, DEBUG},
    {"--generate-line-info", "-lineinfo", false, LINE_INFO},
    {"--options-file", "-optf", true, KEEP},
    {"--machine", "-m", true, KEEP},
    {"--fmad", "-fmad", true, KEEP},
    {"--def-load-cache", "-dlcm", true, KEEP},
    {"--def-store-cache", "-dscm", true, KEEP},
    {"--force-load-cache", "-flcm", true, KEEP},
    {"--force-store-cache", "-fscm", true, KEEP},
    {"--register-usage-level", "-regUsageLevel", true, KEEP},
    {"--compile-only", "-c", false, LINK},
    {"--extensible-whole-program", "-ewp", false, LINK},
    {"--maxrregcount", "-maxrregcount", true, LIMIT},
    {"--device-function-maxrregcount", "-func-maxrregcount", true, LIMIT},
    {"--maxntid", "-maxntid", true, LIMIT},
    {"--minnctapersm", "-minnctapersm", true, LIMIT},
    {"--compile-as-tools-patch", "-astoolspatch", false, LIMIT},
};

// Sets `value` where it is part of the word.
static const Option *find_option(const char *word, const char **value) {
    const char *equals = strchr(word, '=');
    *value = equals ? equals + 1 : NULL;
    if (g_str_has_prefix(word, "-O") && g_ascii_isdigit(word[2])) {
        *value = word + 2;
        word = "-O";
    }
    for (size_t i = 0; i < G_N_ELEMENTS(known_options); i++) {
        if (option_is(word, known_options[i].name, known_options[i].alias))
            return &known_options[i];
    }
    return NULL;
}

static bool names_file(const char *word) {
    return word[0] != '-' &&
           (g_str_has_suffix(word, ".ptx") || g_file_test(word, G_FILE_TEST_IS_REGULAR));
}

static void set_arch(PtxasCommand *command, const char *arch) {
    const char *number = strchr(arch, '_');
    command->is_virtual = !g_str_has_prefix(arch, "sm_");
    g_free(command->ptxas->arch);
    command->ptxas->arch = g_strconcat("sm", number, NULL);
}

static char **whole_command(const char *program, char *const *options) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, program ? program : "ptxas");
    g_auto(GStrv) expanded = options ? options_expand(options, NULL) : NULL;
    if (expanded)
        g_strv_builder_addv(words, (const char **)expanded);
    return g_strv_builder_end(words);
}

PtxasCommand ptxas_command_read(const char *program, char *const *options) {
    char **words = whole_command(program, options);
    PtxasCommand command = {.words = words, .ptxas = g_new0(Ptxas, 1)};
    command.ptxas->path = g_strdup(words[0]);
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    bool seen[LIMIT + 1] = {false};
    bool is_level_zero = false;
    for (int i = 1; words[i]; i++) {
        const char *value = NULL;
        const Option *option = find_option(words[i], &value);
        if (!option && names_file(words[i])) {
            command.input = i;
            command.input_count++;
            continue;
        }
        int first = i;
        if (option && option->has_value && !value && words[i + 1])
            value = words[++i];
        Role role = option ? option->role : KEEP;
        seen[role] = true;
        if (role == ARCH && value)
            set_arch(&command, value);
        if (role == LEVEL && value)
            is_level_zero = g_ascii_strtoull(value, NULL, 0) == 0;
        for (; role != DROP && role != ARCH && role != LINE_INFO && first <= i; first++)
            g_strv_builder_add(kept, words[first]);
    }
    // -g implies it, and the two together draw a warning that -Werror makes an error.
    if (seen[LINE_INFO] && !seen[DEBUG])
        g_strv_builder_add(kept, "--generate-line-info");
    command.optimises = !seen[DEBUG] && !is_level_zero;
    command.is_whole_program = !seen[LINK];
    command.limits_registers = seen[LIMIT];
    command.ptxas->options = g_strv_builder_end(kept);
    return command;
}

void ptxas_command_clear(PtxasCommand *command) {
    g_strfreev(command->words);
    ptxas_free(command->ptxas);
}
