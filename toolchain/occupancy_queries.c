#include "toolchain/occupancy_queries.h"

#include <glib.h>

// A line marker of the preprocessor's, or a query outside comments. Attributes give the register
// count and the largest block.
static const char pattern[] = "^# [0-9]+ \"(?:[^\"]*/)?([^\"/]*)\"|"
                              "(?://.*|/\\*(?s:.*?)\\*/)(*SKIP)(*FAIL)|"
                              "\\bcu(?:da)?(?:Occupancy[A-Z]|(?:Func|Kernel)GetAttributes?\\b)";

bool source_asks_occupancy(const char *text, size_t length) {
    static const char *const declaring[] = {"cuda.h", "cuda_device_runtime_api.h", "cuda_runtime.h",
                                            "cuda_runtime_api.h", NULL};
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_OPTIMIZE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    bool in_declarations = false;
    for (g_regex_match_full(regex, text ? text : "", (gssize)length, 0, 0, &match, NULL);
         g_match_info_matches(match); g_match_info_next(match, NULL)) {
        bool is_marker = g_match_info_get_match_count(match) > 1;
        if (!is_marker && !in_declarations)
            return true;
        g_autofree char *file = is_marker ? g_match_info_fetch(match, 1) : NULL;
        in_declarations = is_marker ? g_strv_contains(declaring, file) : in_declarations;
    }
    return false;
}

bool file_asks_occupancy(const char *path) {
    g_autoptr(GMappedFile) file =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, false, NULL) : NULL;
    return file &&
           source_asks_occupancy(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
}
