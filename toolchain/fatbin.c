#include "toolchain/fatbin.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "toolchain/elf.h"
#include "toolchain/process.h"
#include "toolchain/write_all.h"

#define FATBIN_MAGIC "\x50\xed\x55\xba"
#define WRAPPER_MAGIC "\xb1\x43\x62\x46"
#define ENTRY_HEAD "\nFatbin "
#define OPTIONS_HEAD "\nptxasOptions ="

typedef struct {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t body_bytes;
} FatbinHeader;

// As in the toolkit's fatbinary_section.h. After a device link, the PTX is in the inputs only.
typedef struct {
    int magic, version;
    const FatbinHeader *fatbin;
    const FatbinHeader *const *inputs;
} Wrapper;
enum { WRAPPER_OF_LINK = 2 };

static bool starts_with(const void *start, const char *magic) {
    return strncmp(start, magic, strlen(magic)) == 0;
}

ImageKind image_kind(GBytes *image) {
    const void *start = g_bytes_get_size(image) > SELFMAG ? g_bytes_get_data(image, NULL) : "";
    return starts_with(start, FATBIN_MAGIC) ? IMAGE_FATBIN
           : starts_with(start, ELFMAG)     ? IMAGE_CUBIN
                                            : IMAGE_PTX;
}

static size_t fatbin_bytes(const FatbinHeader *header) {
    return header->header_bytes + header->body_bytes;
}

static GBytes *unwrap(const Wrapper *wrapper) {
    if (wrapper->version != WRAPPER_OF_LINK || !wrapper->inputs)
        return g_bytes_new_static(wrapper->fatbin, fatbin_bytes(wrapper->fatbin));
    GString *all = g_string_new(NULL);
    for (const FatbinHeader *const *input = wrapper->inputs; *input; input++)
        g_string_append_len(all, (const char *)*input, (gssize)fatbin_bytes(*input));
    return g_string_free_to_bytes(all);
}

// ptxas writes the two tables of headers last.
static size_t cubin_bytes(const char *start) {
    Elf64_Ehdr header;
    Elf64_Shdr first;
    memcpy(&header, start, sizeof header);
    memcpy(&first, start + header.e_shoff, sizeof first);
    size_t sections = header.e_shnum ? header.e_shnum : first.sh_size;
    return MAX(header.e_shoff + sections * header.e_shentsize,
               header.e_phoff + (size_t)header.e_phnum * header.e_phentsize);
}

GBytes *image_at(const void *start) {
    if (starts_with(start, WRAPPER_MAGIC))
        return unwrap(start);
    if (!starts_with(start, FATBIN_MAGIC))
        return g_bytes_new(start, starts_with(start, ELFMAG) ? cubin_bytes(start) : strlen(start));
    FatbinHeader header;
    memcpy(&header, start, sizeof header);
    return g_bytes_new(start, fatbin_bytes(&header));
}

static char *ask(char *const *command, GError **error) {
    int status = 0;
    g_autofree char *text = process_output(command, NULL, true, &status, error);
    return text && process_succeeded(command[0], status, error) ? g_steal_pointer(&text) : NULL;
}

// Lines read "PTX file    2: app.2.sm_90a.ptx". NULL if there is none for `sm`.
static char *best_arch(const char *listing, unsigned sm) {
    g_autoptr(GRegex) line =
        g_regex_new("\\.(sm_(\\d+)([a-z]?))\\.ptx$", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    char *best = NULL;
    unsigned best_rank = 0;
    for (g_regex_match(line, listing, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *digits = g_match_info_fetch(match, 2);
        g_autofree char *suffix = g_match_info_fetch(match, 3);
        unsigned number = (unsigned)g_ascii_strtoull(digits, NULL, 10);
        bool runs =
            *suffix == 'a' ? number == sm : number <= sm && (!*suffix || number / 10 == sm / 10);
        unsigned rank = 2 * number + (*suffix != '\0');
        if (runs && rank > best_rank) {
            g_free(best);
            best = g_match_info_fetch(match, 1);
            best_rank = rank;
        }
    }
    return best;
}

static void embedded_ptx_free(void *data) {
    EmbeddedPtx *ptx = data;
    g_bytes_unref(ptx->text);
    g_strfreev(ptx->ptxas_options);
    g_free(ptx);
}

// An entry is lines of "key = value", the options last, and then the PTX.
static void add_entry(GPtrArray *modules, const char *entry, const char *arch) {
    g_autofree char *arch_line = g_strdup_printf("\narch = %s\n", arch);
    const char *options = strstr(entry, OPTIONS_HEAD);
    const char *text = strstr(entry, "\n.version");
    if (!g_str_has_prefix(entry, "ptx code") || !strstr(entry, arch_line) || !text)
        return;
    EmbeddedPtx *ptx = g_new0(EmbeddedPtx, 1);
    ptx->text = g_bytes_new(text + 1, strlen(text + 1));
    if (options && options < text) {
        options += strlen(OPTIONS_HEAD);
        g_autofree char *line = g_strndup(options, strcspn(options, "\n"));
        g_shell_parse_argv(line, NULL, &ptx->ptxas_options, NULL);
    }
    g_ptr_array_add(modules, ptx);
}

static GPtrArray *unpack_file(char *cuobjdump, char *path, unsigned sm, GError **error) {
    g_autofree char *listing =
        ask((char *[]){cuobjdump, "--list-ptx", "--all-fatbin", path, NULL}, error);
    g_autofree char *arch = listing ? best_arch(listing, sm) : NULL;
    g_autofree char *dump = arch ? ask((char *[]){cuobjdump, "--dump-ptx", "--all-fatbin",
                                                  "--gpu-architecture", arch, path, NULL},
                                       error)
                                 : NULL;
    if (!listing || (arch && !dump))
        return NULL;
    GPtrArray *modules = g_ptr_array_new_with_free_func(embedded_ptx_free);
    g_auto(GStrv) entries = g_strsplit(dump ? dump : "", ENTRY_HEAD, -1);
    for (char **entry = entries; *entry; entry++)
        add_entry(modules, *entry, arch);
    return modules;
}

GPtrArray *fatbin_unpack(const char *cuobjdump, GBytes *fatbin, unsigned sm, GError **error) {
    int file = memfd_create("ptxopt", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), file);
    GPtrArray *modules = NULL;
    if (file >= 0 &&
        write_all(file, g_bytes_get_data(fatbin, NULL), g_bytes_get_size(fatbin), SIGXFSZ))
        modules = unpack_file((char *)cuobjdump, path, sm, error);
    else
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno),
                    "cannot make a file for cuobjdump: %s", g_strerror(errno));
    if (file >= 0)
        close(file);
    return modules;
}
