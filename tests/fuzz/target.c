// libFuzzer target: any bytes either get a message or survive every pass and print as PTX again.
#include <stdlib.h>
#include <string.h>

#include "engine/rewrite.h"
#include "parser/parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition, const char *what) {
    if (!condition)
        g_error("%s", what);
}

static void rewrite_and_parse(const Module *module, RewriteOptions options) {
    options.no_ptxas = true;
    g_autoptr(Rewrite) rewrite = rewrite_module(module, &options);
    require(options.passes || options.reprint || g_str_equal(rewrite->text->str, module->text),
            "-O0 changed the text");
    g_autoptr(GError) error = NULL;
    g_autoptr(Module) again = parse_text("output", rewrite->text->str, rewrite->text->len, &error);
    require(again, error ? error->message : "");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Module) module = parse_text("input", (const char *)data, size, &error);
    if (!module) {
        require(strstr(error->message, "error: "), "a refusal has no message");
        return 0;
    }
    rewrite_and_parse(module, (RewriteOptions){.bisect = -1});
    RewriteOptions options = REWRITE_DEFAULTS;
    options.verify_each = true;
    options.force = size % 4 != 0;
    options.reprint = size % 3 == 0;
    rewrite_and_parse(module, options);
    return 0;
}
