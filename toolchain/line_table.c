// The table is a DWARF 2 line program in a section of NVIDIA's own, where no DWARF library looks.
// Each of its sequences is tied to a function by a relocation.
#include "toolchain/line_table.h"

#include <string.h>

#include "toolchain/elf.h"

enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, CONST_ADD_PC = 8, FIXED_ADVANCE_PC };
enum { END_SEQUENCE = 1, SET_ADDRESS };

typedef struct {
    const char *function;
    uint64_t address;
} Start;

typedef struct {
    const guint8 *bytes;
    uint64_t at, end;   // `at` passes `end` if the table is cut short
    GHashTable *starts; // offset of a relocation -> Start
    void (*visit)(const LineRange *range, void *data);
    void *data;
    // The header.
    unsigned unit, line_range, opcode_base;
    int line_base;
    uint64_t argument_counts;
    // The state machine, and its last row.
    uint64_t address;
    int64_t line;
    LineRange row;
} Reader;

static uint64_t take(Reader *reader, unsigned bytes) {
    uint64_t number = 0;
    for (unsigned i = 0; i < bytes; i++, reader->at++)
        number |= reader->at < reader->end ? (uint64_t)reader->bytes[reader->at] << 8 * i : 0;
    return number;
}

static uint64_t take_leb128(Reader *reader, bool is_signed) {
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 63; shift += 7) {
        uint64_t byte = take(reader, 1);
        number |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return is_signed && (byte & 0x40) ? number | UINT64_MAX << (shift + 7) : number;
    }
    return number;
}

static void add_row(Reader *reader, unsigned line) {
    reader->row.end = reader->address;
    if (reader->row.function && reader->row.line && reader->row.begin < reader->row.end)
        reader->visit(&reader->row, reader->data);
    reader->row.begin = reader->address;
    reader->row.line = line;
}

static bool run_extended(Reader *reader) {
    uint64_t length = take_leb128(reader, false);
    if (!length || reader->at > reader->end || length > reader->end - reader->at)
        return false;
    uint64_t next = reader->at + length, opcode = take(reader, 1);
    if (opcode == END_SEQUENCE) {
        add_row(reader, 0);
        reader->line = 1;
    } else if (opcode == SET_ADDRESS) {
        const Start *start = g_hash_table_lookup(reader->starts, GSIZE_TO_POINTER(reader->at));
        if (!start)
            return false;
        reader->address = start->address + take(reader, (unsigned)MIN(length - 1, 8));
        reader->row = (LineRange){.function = start->function};
    }
    reader->at = next;
    return true;
}

static bool run_opcode(Reader *reader) {
    unsigned opcode = (unsigned)take(reader, 1);
    if (opcode >= reader->opcode_base) {
        unsigned step = opcode - reader->opcode_base;
        reader->address += (uint64_t)(step / reader->line_range) * reader->unit;
        reader->line += reader->line_base + (int)(step % reader->line_range);
        opcode = COPY;
    }
    switch (opcode) {
    case EXTENDED:
        return run_extended(reader);
    case COPY:
        add_row(reader, (unsigned)reader->line);
        break;
    case ADVANCE_PC:
        reader->address += take_leb128(reader, false) * reader->unit;
        break;
    case ADVANCE_LINE:
        reader->line += (int32_t)take_leb128(reader, true);
        break;
    case CONST_ADD_PC:
        reader->address +=
            (uint64_t)((UINT8_MAX - reader->opcode_base) / reader->line_range) * reader->unit;
        break;
    case FIXED_ADVANCE_PC:
        reader->address += take(reader, 2);
        break;
    default:
        for (unsigned left = reader->bytes[reader->argument_counts + opcode - 1]; left; left--)
            take_leb128(reader, false);
    }
    return true;
}

static bool run_unit(Reader *reader) {
    uint64_t length = take(reader, 4), end = reader->at + length, version = take(reader, 2);
    uint64_t header_length = take(reader, 4), program = reader->at + header_length;
    reader->unit = (unsigned)take(reader, 1);
    take(reader, 1);                             // default_is_stmt
    reader->line_base = (int8_t)take(reader, 1); // NOLINT(bugprone-signed-char-misuse,cert-str34-c)
    reader->line_range = (unsigned)take(reader, 1);
    reader->opcode_base = (unsigned)take(reader, 1);
    reader->argument_counts = reader->at;
    reader->line = 1;
    if (version < 2 || version > 3 || !reader->line_range || !reader->opcode_base ||
        end > reader->end || program > end || reader->at + reader->opcode_base - 1 > program)
        return false;
    for (reader->at = program; reader->at < end;)
        if (!run_opcode(reader))
            return false;
    return reader->at == end;
}

static void read_starts(const Elf *elf, const Elf64_Shdr *relocations, GHashTable *starts) {
    Elf64_Shdr symbols, code;
    Elf64_Rela relocation = {0}; // an Elf64_Rel is its first two members
    size_t size = relocations->sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    if (!elf_section(elf, relocations->sh_link, &symbols))
        return;
    for (uint64_t i = 0; elf_entry(elf, relocations, i, &relocation, size); i++) {
        Elf64_Sym symbol;
        const char *name =
            elf_entry(elf, &symbols, ELF64_R_SYM(relocation.r_info), &symbol, sizeof symbol)
                ? elf_section(elf, symbol.st_shndx, &code)
                : NULL;
        if (!name || !g_str_has_prefix(name, ".text."))
            continue;
        Start start = {name + strlen(".text."), symbol.st_value + (uint64_t)relocation.r_addend};
        g_hash_table_insert(starts, GSIZE_TO_POINTER(relocation.r_offset),
                            g_memdup2(&start, sizeof start));
    }
}

bool line_table_read(GBytes *cubin, void (*visit)(const LineRange *range, void *data), void *data) {
    g_autoptr(GHashTable) starts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Reader reader = {.starts = starts, .visit = visit, .data = data};
    Elf elf;
    Elf64_Shdr section;
    if (!elf_open(&elf, cubin))
        return false;
    const char *name = NULL;
    for (uint64_t i = 1; (name = elf_section(&elf, i, &section)); i++)
        if (strcmp(name, ".nv_debug_line_sass") == 0) {
            reader.bytes = elf_contents(&elf, &section);
            reader.end = section.sh_size;
        } else if (strcmp(name, ".rel.nv_debug_line_sass") == 0 ||
                   strcmp(name, ".rela.nv_debug_line_sass") == 0) {
            read_starts(&elf, &section, starts);
        }
    while (reader.bytes && reader.at < reader.end)
        if (!run_unit(&reader))
            return false;
    return reader.bytes;
}
