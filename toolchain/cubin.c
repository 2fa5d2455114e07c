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

GHashTable *cubin_code_sections(GBytes *cubin) {
    Elf64_Ehdr header;
    Elf64_Shdr first;
    Elf64_Shdr names;
    if (!read_at(cubin, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        !read_section(cubin, &header, 0, &first))
        return NULL;
    // Numbers that do not fit the header's 16 bits are kept in section 0.
    uint64_t count = header.e_shnum ? header.e_shnum : first.sh_size;
    uint64_t names_index = header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx;
    if (!read_section(cubin, &header, names_index, &names) ||
        !holds(cubin, names.sh_offset, names.sh_size))
        return NULL;
    const char *strings = (const char *)g_bytes_get_data(cubin, NULL) + names.sh_offset;

    g_autoptr(GHashTable) sections =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    for (uint64_t i = 1; i < count; i++) {
        Elf64_Shdr section;
        if (!read_section(cubin, &header, i, &section) || section.sh_name >= names.sh_size)
            return NULL;
        const char *name = strings + section.sh_name;
        if (!memchr(name, 0, names.sh_size - section.sh_name))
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
