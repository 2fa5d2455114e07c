#include "runtime/jit/provenance.h"

#include <string.h>

#include "toolchain/elf.h"
#include "toolchain/options_file.h"

static bool is_loaded(const char *section) {
    static const char *const prefixes[] = {".text.", ".nv.constant", ".nv.global.init", ".nv.info"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(section, prefixes[i]))
            return true;
    return false;
}

char *provenance_digest(GBytes *cubin) {
    Elf elf;
    if (!elf_open(&elf, cubin))
        return NULL;
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (uint64_t i = 1; i < elf.section_count; i++) {
        Elf64_Shdr section;
        const char *name = elf_section(&elf, i, &section);
        if (!name)
            return NULL;
        if (!is_loaded(name))
            continue;
        const guint8 *contents = elf_contents(&elf, &section);
        if (!contents)
            return NULL;
        g_checksum_update(sum, (const guchar *)name, (gssize)strlen(name) + 1);
        g_checksum_update(sum, contents, (gssize)section.sh_size);
    }
    return g_strdup(g_checksum_get_string(sum));
}

// The note holds strings: the tool's name, its version and its options.
char **provenance_ptxas_options(GBytes *cubin) {
    Elf elf;
    Elf64_Shdr section;
    const char *name = NULL;
    bool is_elf = elf_open(&elf, cubin);
    for (uint64_t i = 1; is_elf && (name = elf_section(&elf, i, &section)); i++) {
        if (strcmp(name, ".note.nv.tkinfo") != 0)
            continue;
        const char *text = NULL;
        for (uint64_t at = 0; (text = elf_string(&elf, &section, at)); at += strlen(text) + 1)
            if (strstr(text, "-arch sm_"))
                return options_of_variable(text);
    }
    return options_of_variable(NULL);
}
