#include "engine/names.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

// The Itanium C++ ABI's demangler. Its header is for C++ only.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

char *name_demangled(const char *name) {
    // Without this test a kernel named "f" would come out as "float".
    char *plain = g_str_has_prefix(name, "_Z") ? __cxa_demangle(name, NULL, NULL, NULL) : NULL;
    if (!plain)
        return g_strdup(name);
    if (g_str_has_prefix(plain, "void "))
        memmove(plain, plain + strlen("void "), strlen(plain) - strlen("void ") + 1);
    return plain;
}

// Cuts off a bracketed ending.
static void drop_last_group(char *text, char open, char close) {
    char *end = text + strlen(text);
    if (end == text || end[-1] != close)
        return;
    for (unsigned depth = 0; end-- > text;) {
        depth += *end == close;
        if (*end == open && --depth == 0) {
            *end = '\0';
            return;
        }
    }
}

char *name_without_parameters(const char *name) {
    char *plain = name_demangled(name);
    drop_last_group(plain, '(', ')');
    return plain;
}

// Tries `text`, and what follows each return type or namespace.
static bool any_matches(char *const *globs, const char *text) {
    unsigned depth = 0;
    for (const char *at = text; *at; at++) {
        bool starts_name = at == text || (depth == 0 && (at[-1] == ':' || at[-1] == ' '));
        for (char *const *glob = globs; starts_name && *glob; glob++) {
            if (strcmp(*glob, at) == 0 || fnmatch(*glob, at, 0) == 0)
                return true;
        }
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
    }
    return false;
}

bool name_matches(char *const *globs, const char *name) {
    if (!globs || any_matches(globs, name))
        return true;
    g_autofree char *plain = name_demangled(name);
    if (any_matches(globs, plain))
        return true;
    drop_last_group(plain, '(', ')');
    if (any_matches(globs, plain))
        return true;
    drop_last_group(plain, '<', '>');
    return any_matches(globs, plain);
}
