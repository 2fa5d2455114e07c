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

typedef void (*SymbolVisitor)(const Elf *elf, const Elf64_Sym *symbol, const char *name,
                              void *data);

static void visit_symbols(GBytes *cubin, CubinSymbol kind, SymbolVisitor visit, void *data) {
    Elf elf;
    Elf64_Shdr table;
    if (!elf_open(&elf, cubin))
        return;
    for (uint64_t i = 1; elf_section(&elf, i, &table); i++) {
        Elf64_Shdr strings;
        Elf64_Sym symbol;
        if (table.sh_type != SHT_SYMTAB || !elf_section(&elf, table.sh_link, &strings))
            continue;
        for (uint64_t s = 0; elf_entry(&elf, &table, s, &symbol, sizeof symbol); s++) {
            const char *name = elf_string(&elf, &strings, symbol.st_name);
            if (name && is_of_kind(&elf, &symbol, kind))
                visit(&elf, &symbol, name, data);
        }
    }
}

static void add_name(const Elf *elf G_GNUC_UNUSED, const Elf64_Sym *symbol G_GNUC_UNUSED,
                     const char *name, void *names) {
    g_ptr_array_add(names, g_strdup(name));
}

GPtrArray *cubin_symbols(GBytes *cubin, CubinSymbol kind) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    visit_symbols(cubin, kind, add_name, names);
    return names;
}

static void add_initialiser(const Elf *elf, const Elf64_Sym *symbol, const char *name,
                            void *table) {
    Elf64_Shdr section;
    if (strcmp(elf_section(elf, symbol->st_shndx, &section), ".nv.global") != 0 &&
        elf_contents(elf, &section) && symbol->st_size <= section.sh_size &&
        symbol->st_value <= section.sh_size - symbol->st_size)
        g_hash_table_insert(table, g_strdup(name),
                            g_bytes_new_from_bytes(elf->file, section.sh_offset + symbol->st_value,
                                                   symbol->st_size));
}

GHashTable *cubin_initialisers(GBytes *cubin) {
    GHashTable *table =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    visit_symbols(cubin, CUBIN_VARIABLES, add_initialiser, table);
    return table;
}
