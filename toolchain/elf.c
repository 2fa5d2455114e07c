#include "toolchain/elf.h"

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

bool elf_open(Elf *elf, GBytes *file) {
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

const guint8 *elf_contents(const Elf *elf, const Elf64_Shdr *section) {
    return holds(elf->file, section->sh_offset, section->sh_size)
               ? (const guint8 *)g_bytes_get_data(elf->file, NULL) + section->sh_offset
               : NULL;
}

bool elf_entry(const Elf *elf, const Elf64_Shdr *table, uint64_t index, void *out, size_t size) {
    return index < table->sh_size / size &&
           read_at(elf->file, table->sh_offset + index * size, out, size);
}

const char *elf_string(const Elf *elf, const Elf64_Shdr *table, uint64_t offset) {
    const guint8 *strings = elf_contents(elf, table);
    if (!strings || offset >= table->sh_size)
        return NULL;
    const char *text = (const char *)strings + offset;
    return memchr(text, 0, table->sh_size - offset) ? text : NULL;
}

const char *elf_section(const Elf *elf, uint64_t index, Elf64_Shdr *section) {
    return index < elf->section_count && read_section(elf->file, &elf->header, index, section)
               ? elf_string(elf, &elf->section_names, section->sh_name)
               : NULL;
}
