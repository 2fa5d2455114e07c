// The library that LD_AUDIT loads into every process of the user's program. The dynamic linker
// asks it about each binding, whether made by linking or by dlsym, and it answers for the run-time
// compilers with its own functions. It lives in a namespace of its own, and uses libc alone.
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "runtime/jit/audit/compilers.h"
#include "runtime/jit/audit/messages.h"
#include "runtime/jit/audit/setup.h"
#include "runtime/jit/audit/words.h"

#define EXPORTED __attribute__((visibility("default")))

static Compiler *const compilers[] = {&nvrtc, &nvjitlink, NULL};

// Those of glibc are given the program's arguments.
__attribute__((constructor)) static void start(int argc, char **argv, char **environment) {
    if (setup_read(environment))
        triton_start(argc, argv);
}

__attribute__((destructor)) static void finish(void) {
    triton_finish();
}

EXPORTED unsigned la_version(unsigned version) {
    if (!setup.program)
        return 0;
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

// A wheel may add a hash to the name, as in libnvrtc-672ee683.so.12.
static Compiler *compiler_in(const struct link_map *library) {
    const char *name = basename(library->l_name);
    for (Compiler *const *compiler = compilers; *compiler; compiler++)
        if (starts_with(name, (*compiler)->file_prefix) && !strstr(name, "-builtins"))
            return *compiler;
    return NULL;
}

// NOLINTBEGIN(readability-non-const-parameter,readability-inconsistent-declaration-parameter-name)
// The signatures are those of link.h. A cookie is its library's link_map.

// A compiler's calls to itself are left alone.
EXPORTED unsigned la_objopen(struct link_map *library, Lmid_t space, uintptr_t *cookie) {
    (void)cookie;
    if (space != LM_ID_BASE)
        return 0;
    return compiler_in(library) ? LA_FLG_BINDTO : LA_FLG_BINDFROM;
}

EXPORTED unsigned la_objclose(uintptr_t *cookie) {
    for (Compiler *const *compiler = compilers; *compiler; compiler++) {
        if ((uintptr_t)(*compiler)->library != *cookie)
            continue;
        (*compiler)->library = NULL;
        for (Hook *hook = (*compiler)->hooks; hook->name; hook++)
            hook->real = NULL;
    }
    return 0;
}

// nvJitLink.h turns nvJitLinkCreate into __nvJitLinkCreate_13_0.
static Hook *hook_for(const Compiler *compiler, const char *symbol) {
    symbol += strspn(symbol, "_");
    size_t length = strcspn(symbol, "_");
    for (Hook *hook = compiler->hooks; hook->name; hook++)
        if (strlen(hook->name) == length && starts_with(symbol, hook->name))
            return hook;
    return NULL;
}

EXPORTED uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *user,
                                uintptr_t *definer, unsigned *flags, const char *name) {
    (void)index;
    (void)user;
    (void)flags;
    struct link_map *library = (struct link_map *)*definer;
    Compiler *compiler = compiler_in(library);
    Hook *hook = compiler ? hook_for(compiler, name) : NULL;
    if (!hook)
        return symbol->st_value;
    if (!compiler->library)
        compiler->library = library;
    if (compiler->library != library) {
        if (!compiler->has_rival)
            messages_warn("the code of %s is left alone, because %s is in use too", library->l_name,
                          compiler->library->l_name);
        compiler->has_rival = true;
        return symbol->st_value;
    }
    hook->real = (Function)symbol->st_value;
    return (uintptr_t)hook->ours;
}
// NOLINTEND(readability-non-const-parameter,readability-inconsistent-declaration-parameter-name)

Function compiler_function(Compiler *compiler, int index) {
    Hook *hook = &compiler->hooks[index];
    void *library =
        hook->real ? NULL : dlmopen(LM_ID_BASE, compiler->library->l_name, RTLD_LAZY | RTLD_NOLOAD);
    if (library) {
        // This lookup is audited like any other, which fills in the hook.
        (void)dlsym(library, hook->name);
        dlclose(library);
    }
    return hook->real;
}
