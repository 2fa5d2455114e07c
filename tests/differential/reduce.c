// The interpreter rejects most undefined behaviour, so a kernel that it still runs is still a fair
// witness. It does not see races or stores to read-only memory: check the result for those.
#include <string.h>

#include "parser/parse.h"
#include "tests/differential/differential.h"

static char *joined(const GPtrArray *lines, unsigned gap_begin, unsigned gap_end) {
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < lines->len; i++) {
        const char *line = lines->pdata[i];
        bool is_structure = line[strspn(line, "\t")] == '.' || strlen(line) == 1;
        if (*line && (i < gap_begin || i >= gap_end || is_structure))
            g_string_append_printf(text, "%s\n", line);
    }
    return g_string_free(text, false);
}

static bool still_fails(const char *text, const Trial *trial, const Recipe *recipe) {
    g_autoptr(Module) module = parse_text("reduced.ptx", text, strlen(text), NULL);
    const Function *kernel = module ? ir_find_function(module, GENERATED_KERNEL) : NULL;
    Trial brief = *trial;
    brief.max_steps /= 20;
    g_autoptr(Subject) subject = kernel ? subject_new(kernel, &brief, NULL) : NULL;
    if (!subject || subject->expected->guessed)
        return false;
    subject->trial = trial;
    g_autoptr(Ruling) ruling = judge(subject, recipe);
    return ruling->failure;
}

static GPtrArray *lines_of(const char *text) {
    g_autofree char **split = g_strsplit(text, "\n", -1);
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    for (char **line = split; *line; line++)
        g_ptr_array_add(lines, *line);
    return lines;
}

char *reduce(const char *text, const Trial *trial, const Recipe *recipe) {
    const unsigned gaps[] = {32, 16, 8, 4, 2, 1, 3, 1, 2, 1};
    g_autoptr(GPtrArray) lines = lines_of(text);
    for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++)
        for (unsigned end = lines->len; end >= gaps[i]; end -= MAX(gaps[i] / 2, 1)) {
            g_autofree char *shorter = joined(lines, end - gaps[i], end);
            if (still_fails(shorter, trial, recipe)) {
                g_ptr_array_unref(lines);
                lines = lines_of(shorter);
            }
        }
    return joined(lines, 0, 0);
}
