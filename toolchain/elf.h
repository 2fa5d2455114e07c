// Bounds-checked reading of a 64-bit ELF file.
#pragma once

#include <elf.h>
#include <glib.h>
#include <stdbool.h>

typedef struct {
    GBytes *file;
    Elf64_Ehdr header;
    uint64_t section_count;
    Elf64_Shdr section_names;
} Elf;

bool elf_open(Elf *elf, GBytes *file);
// Returns the section's name, or NULL if there is none with that index or it cannot be read.
const char *elf_section(const Elf *elf, uint64_t index, Elf64_Shdr *section);
// NULL if they do not lie within the file.
const guint8 *elf_contents(const Elf *elf, const Elf64_Shdr *section);
// Copies entry `index` of a section that is an array.
bool elf_entry(const Elf *elf, const Elf64_Shdr *table, uint64_t index, void *out, size_t size);
// NULL if it does not lie within `table`.
const char *elf_string(const Elf *elf, const Elf64_Shdr *table, uint64_t offset);
