#include "toolchain/cubin.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>

static bool holds(GBytes *file, uint64_t offset, uint64_t size) {
    return offset <= g_bytes_get_size(file) && size <= g_bytes_get_size(file) - offset;
}

static bool read_at(GBytes *file, uint64_t offset, void *out, size_t size) {
    if (!holds(file, offset, size))
        return false;
    memcpy(out, (const char *)g_bytes_get_data(file, NULL) + offset, size);
    return true;
}

static bool read_section(GBytes *file, const Elf64_Ehdr *header, uint64_t index, Elf64_Shdr *out) {
    return read_at(file, header->e_shoff + index * sizeof *out, out, sizeof *out);
}

typedef struct {
    GBytes *file;
    Elf64_Ehdr header;
    uint64_t section_count;
    Elf64_Shdr section_names;
} Elf;

static bool elf_open(Elf *elf, GBytes *file) {
    Elf64_Ehdr *header = &elf->header;
    Elf64_Shdr first;
    elf->file = file;
    if (!read_at(file, 0, header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        !read_section(file, header, 0, &first))
        return false;
    // Numbers that do not fit the header's 16 bits are kept in section 0.
    elf->section_count = header->e_shnum ? header->e_shnum : first.sh_size;
    uint64_t names = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
    return read_section(file, header, names, &elf->section_names);
}

// NULL if it does not lie within `table`.
static const char *string_at(const Elf *elf, const Elf64_Shdr *table, uint64_t offset) {
    if (!holds(elf->file, table->sh_offset, table->sh_size) || offset >= table->sh_size)
        return NULL;
    const char *text = (const char *)g_bytes_get_data(elf->file, NULL) + table->sh_offset + offset;
    return memchr(text, 0, table->sh_size - offset) ? text : NULL;
}

// Returns the section's name, or NULL if it cannot be read.
static const char *named_section(const Elf *elf, uint64_t index, Elf64_Shdr *section) {
    return index < elf->section_count && read_section(elf->file, &elf->header, index, section)
               ? string_at(elf, &elf->section_names, section->sh_name)
               : NULL;
}

GHashTable *cubin_code_sections(GBytes *cubin) {
    Elf elf;
    if (!elf_open(&elf, cubin))
        return NULL;
    g_autoptr(GHashTable) sections =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    for (uint64_t i = 1; i < elf.section_count; i++) {
        Elf64_Shdr section;
        const char *name = named_section(&elf, i, &section);
        if (!name)
            return NULL;
        if (!g_str_has_prefix(name, ".text."))
            continue;
        if (!holds(cubin, section.sh_offset, section.sh_size))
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
    const char *home = named_section(elf, symbol->st_shndx, &section);
    return (type == STT_OBJECT || type == CUDA_OBJECT) && symbol->st_size && home &&
           (g_str_has_prefix(home, ".nv.global") || strcmp(home, ".nv.constant3") == 0);
}

static void add_symbols(const Elf *elf, const Elf64_Shdr *table, CubinSymbol kind, GPtrArray *to) {
    Elf64_Shdr strings;
    Elf64_Sym symbol;
    if (!named_section(elf, table->sh_link, &strings))
        return;
    for (uint64_t at = 0;
         at < table->sh_size && read_at(elf->file, table->sh_offset + at, &symbol, sizeof symbol);
         at += sizeof symbol) {
        const char *name = string_at(elf, &strings, symbol.st_name);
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
    for (uint64_t i = 1; named_section(&elf, i, &section); i++) {
        if (section.sh_type == SHT_SYMTAB)
            add_symbols(&elf, &section, kind, names);
    }
    return names;
}
