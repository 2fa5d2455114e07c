// Each trap gives the hash that an H100 gave, before and after any rewrite.
#include <string.h>

#include "runtime/replay/compare.h"
#include "tests/support/files.h"
#include "tests/support/judge.h"
#include "tests/support/unit.h"

static uint64_t recorded_hash(const char *trap) {
    g_autofree char *path = source_path("tests/ptx/traps/HASHES");
    g_autofree char *hashes = read_text(path, NULL);
    const char *name = strrchr(trap, '/') + 1;
    assert_contains(hashes, name);
    return g_ascii_strtoull(strstr(hashes, name) + strlen(name), NULL, 16);
}

static void keeps_its_hash(void **state) {
    const char *path = *(char **)*state;
    g_autofree char *text = read_text(path, NULL);
    g_autoptr(Module) module = parse_valid(path, text);
    g_autoptr(Trial) trial = standard_trial();
    g_autoptr(GError) error = NULL;
    g_autoptr(Subject) subject = subject_new(ir_find_function(module, "trap"), trial, &error);
    assert_string_equal(error ? error->message : "", "");
    assert_int_equal(compare_hash(subject->expected->buffers->pdata[1]), recorded_hash(path));
    assert_no_failure(judge_thoroughly(subject, NULL));
}

int main(void) {
    g_autoptr(GPtrArray) traps = ptx_files("tests/ptx/traps");
    return !traps->len || RUN_ON_FILES(keeps_its_hash, traps);
}
