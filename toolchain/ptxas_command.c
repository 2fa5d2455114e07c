#include "toolchain/ptxas_command.h"

#include <string.h>

typedef enum { KEEP, DROP, ARCH, LEVEL, DEBUG } Role;

typedef struct {
    const char *name, *alias;
    bool has_value;
    Role role;
} Option;

// Only these options matter, or have a value that could be taken for an input file.
static const Option options[] = {
    {"--output-file", "-o", true, DROP},     {"--entry", "-e", true, DROP},
    {"--verbose", "-v", false, DROP},        {"--gpu-name", "-arch", true, ARCH},
    {"--opt-level", "-O", true, LEVEL},      {"--device-debug", "-g", false, DEBUG},
    {"--options-file", "-optf", true, KEEP},
};

// Sets `value` where it is part of the word.
static const Option *find_option(const char *word, const char **value) {
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    *value = word[strlen(name)] ? word + strlen(name) + 1 : NULL;
    if (g_str_has_prefix(word, "-O") && g_ascii_isdigit(word[2])) {
        name[2] = '\0';
        *value = word + 2;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        if (strcmp(name, options[i].name) == 0 || strcmp(name, options[i].alias) == 0)
            return &options[i];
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

PtxasCommand ptxas_command_read(char *const *words) {
    PtxasCommand command = {.ptxas = g_new0(Ptxas, 1), .optimises = true};
    command.ptxas->path = g_strdup(words[0]);
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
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
        if (role == ARCH && value)
            set_arch(&command, value);
        if (role == DEBUG || (role == LEVEL && g_strcmp0(value, "0") == 0))
            command.optimises = false;
        for (; role != DROP && role != ARCH && first <= i; first++)
            g_strv_builder_add(kept, words[first]);
    }
    command.ptxas->options = g_strv_builder_end(kept);
    return command;
}
