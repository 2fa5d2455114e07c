#include "toolchain/cubin.h"

#include <string.h>

#include "toolchain/elf.h"

GHashTable *cubin_code_sections(GBytes *cubin) {
    Elf elf;
    if (!elf_open(&elf, cubin))
        return NULL;
    g_autoptr(GHashTable) sections =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    for (uint64_t i = 1; i < elf.section_count; i++) {
        Elf64_Shdr section;
        const char *name = elf_section(&elf, i, &section);
        if (!name)
            return NULL;
        if (!g_str_has_prefix(name, ".text."))
            continue;
        if (!elf_contents(&elf, &section))
            return NULL;
        g_hash_table_insert(sections, g_strdup(name + strlen(".text.")),
                            g_bytes_new_from_bytes(cubin, section.sh_offset, section.sh_size));
    }
    return g_steal_pointer(&sections);
}

static bool is_of_kind(const Elf *elf, const Elf64_Sym *symbol, CubinSymbol kind) {
    // What cubins add to ELF: a flag in st_other, and a type that ptxas may give variables.
    enum { CUDA_ENTRY = 0x10, CUDA_OBJECT = 13 };
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    if (kind == CUBIN_KERNELS)
        return type == STT_FUNC && (symbol->st_other & CUDA_ENTRY);
    Elf64_Shdr section;
    const char *home = elf_section(elf, symbol->st_shndx, &section);
    return (type == STT_OBJECT || type == CUDA_OBJECT) && symbol->st_size && home &&
           (g_str_has_prefix(home, ".nv.global") || strcmp(home, ".nv.constant3") == 0);
}

static void add_symbols(const Elf *elf, const Elf64_Shdr *table, CubinSymbol kind, GPtrArray *to) {
    Elf64_Shdr strings;
    Elf64_Sym symbol;
    if (!elf_section(elf, table->sh_link, &strings))
        return;
    for (uint64_t i = 0; elf_entry(elf, table, i, &symbol, sizeof symbol); i++) {
        const char *name = elf_string(elf, &strings, symbol.st_name);
        if (name && is_of_kind(elf, &symbol, kind))
            g_ptr_array_add(to, g_strdup(name));
    }
}

GPtrArray *cubin_symbols(GBytes *cubin, CubinSymbol kind) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    Elf elf;
    Elf64_Shdr section;
    if (!elf_open(&elf, cubin))
        return names;
    for (uint64_t i = 1; elf_section(&elf, i, &section); i++) {
        if (section.sh_type == SHT_SYMTAB)
            add_symbols(&elf, &section, kind, names);
    }
    return names;
}
