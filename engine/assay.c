#include "engine/assay.h"

#include <string.h>

#include "engine/gpus.h"
#include "engine/listing.h"
#include "toolchain/line_table.h"
#include "toolchain/machine_code.h"

// One instruction of the source, with all its copies in one version of the kernel. Were the
// versions counted together, the fallback would hide what ptxas has folded in the others.
typedef struct {
    uint32_t source;
    Latitude latitude;
    unsigned counts[ARITHMETIC_COUNT];
} FloatSite;

typedef struct {
    unsigned sm;
    Listing listing;
    GPtrArray *names;    // of the kernels, and then NULL
    GHashTable *by_name; // Assay
} AssayRun;

void assay_free(Assay *assay) {
    if (!assay)
        return;
    g_bytes_unref(assay->cubin);
    g_bytes_unref(assay->code);
    g_clear_pointer(&assay->floats, g_hash_table_unref);
    g_free(assay);
}

static Assembly *assemble(const Ptxas *ptxas, const char *arch, AssayRun *run, GError **error) {
    // Line information changes no machine code.
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (ptxas->options)
        g_strv_builder_addv(words, (const char **)ptxas->options);
    g_strv_builder_add(words, "--generate-line-info");
    g_auto(GStrv) options = g_strv_builder_end(words);
    Ptxas with_lines = *ptxas;
    with_lines.arch = (char *)arch;
    with_lines.options = options;
    g_autoptr(GString) text = g_steal_pointer(&run->listing.text);
    PtxasRun *started = ptxas_start(&with_lines, arch, text->str, text->len,
                                    (const char *const *)run->names->pdata);
    return ptxas_finish(started, error);
}

static FloatSite *site_of(Assay *assay, const ListedLine *line) {
    void *key = GSIZE_TO_POINTER((uint64_t)line->copy << 32 | line->source);
    FloatSite *site = g_hash_table_lookup(assay->floats, key);
    if (!site) {
        site = g_new0(FloatSite, 1);
        site->source = line->source;
        site->latitude = line->latitude;
        g_hash_table_insert(assay->floats, key, site);
    }
    return site;
}

static void count_range(const LineRange *range, void *data) {
    const AssayRun *run = data;
    Assay *assay = g_hash_table_lookup(run->by_name, range->function);
    const GArray *lines = run->listing.lines;
    const ListedLine *line =
        range->line < lines->len ? &g_array_index(lines, ListedLine, range->line) : NULL;
    if (!assay || !line || !line->source)
        return;
    gsize size = 0;
    const guint8 *code = g_bytes_get_data(assay->code, &size);
    FloatSite *site = site_of(assay, line);
    for (uint64_t at = range->begin;
         at < range->end && at < size && size - at >= MACHINE_INSTRUCTION_BYTES;
         at += MACHINE_INSTRUCTION_BYTES)
        site->counts[machine_code_arithmetic(code + at)]++;
}

static bool read_floats(AssayRun *run, GPtrArray *assays, GBytes *cubin) {
    FOR_EACH_IN (Assay, assay, assays)
        assay->floats = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    // An instruction may have left no machine code at all.
    for (unsigned i = 0; i < run->listing.lines->len; i++) {
        const ListedLine *line = &g_array_index(run->listing.lines, ListedLine, i);
        if (line->source && line->version >= 0)
            site_of(assays->pdata[line->version], line);
    }
    return line_table_read(cubin, count_range, run);
}

static GPtrArray *read_assays(AssayRun *run, const Assembly *assembly, GError **error) {
    g_autoptr(GPtrArray) assays = g_ptr_array_new_with_free_func((GDestroyNotify)assay_free);
    for (char **name = (char **)run->names->pdata; *name; name++) {
        const KernelReport *report = g_hash_table_lookup(assembly->kernels, *name);
        Assay *assay = g_new(Assay, 1);
        *assay = (Assay){{report->registers, report->spill_bytes, report->shared_bytes},
                         .cubin = g_bytes_ref(assembly->cubin),
                         .code = g_bytes_ref(report->code)};
        g_ptr_array_add(assays, assay);
        g_hash_table_insert(run->by_name, *name, assay);
    }
    if (!machine_code_is_known(run->sm) || read_floats(run, assays, assembly->cubin))
        return g_steal_pointer(&assays);
    g_set_error(error, PTXAS_ERROR, PTXAS_ERROR_BROKEN, "ptxas's line table cannot be read");
    return NULL;
}

GPtrArray *assay_kernels(const Ptxas *ptxas, const char *arch, const GPtrArray *versions,
                         GError **error) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_IN (Function, version, versions)
        g_ptr_array_add(names, (char *)version->name);
    g_ptr_array_add(names, NULL);
    AssayRun run = {gpus_number(arch), listing_new(versions), names, by_name};
    g_autoptr(Assembly) assembly = assemble(ptxas, arch, &run, error);
    GPtrArray *assays = assembly ? read_assays(&run, assembly, error) : NULL;
    listing_clear(&run.listing);
    return assays;
}

static bool has(const FloatSite *site, Arithmetic arithmetic) {
    return site->counts[arithmetic];
}

// ptxas writes x + x for x * 2.
static unsigned count_unfused(const FloatSite *site) {
    return site->counts[ARITHMETIC_ADD] + site->counts[ARITHMETIC_MULTIPLY];
}

static bool keeps_site(const FloatSite *before, const FloatSite *after) {
    bool was_fused = has(before, ARITHMETIC_FUSED), is_fused = has(after, ARITHMETIC_FUSED);
    // A product that is fused leaves nothing on its own line.
    bool nothing_new = (was_fused || !is_fused) && (count_unfused(before) || !count_unfused(after));
    switch (before->latitude) {
    case LATITUDE_ROUNDED_SUM:
        return was_fused || !is_fused;
    case LATITUDE_SUM:
        // There is no keeping a sum that ptxas fuses in only some of its own copies.
        return nothing_new && !(was_fused && count_unfused(before));
    case LATITUDE_PRODUCT:
        return nothing_new;
    case LATITUDE_APPROXIMATE:
        return nothing_new && has(before, ARITHMETIC_SPECIAL) == has(after, ARITHMETIC_SPECIAL);
    default:
        return true;
    }
}

static bool keeps_counts(const FloatSite *before, const FloatSite *after) {
    return !before->latitude || before->latitude == LATITUDE_ROUNDED_SUM ||
           (count_unfused(before) >= count_unfused(after) &&
            before->counts[ARITHMETIC_FUSED] >= after->counts[ARITHMETIC_FUSED] &&
            before->counts[ARITHMETIC_SPECIAL] >= after->counts[ARITHMETIC_SPECIAL]);
}

static bool all_sites(const Assay *original, const Assay *other,
                      bool (*agree)(const FloatSite *before, const FloatSite *after)) {
    GHashTableIter sites;
    g_hash_table_iter_init(&sites, other->floats);
    for (void *value; g_hash_table_iter_next(&sites, NULL, &value);) {
        const FloatSite *after = value;
        const FloatSite *before =
            g_hash_table_lookup(original->floats, GUINT_TO_POINTER(after->source));
        const FloatSite absent = {.latitude = after->latitude};
        if (!agree(before ? before : &absent, after))
            return false;
    }
    return true;
}

bool assay_keeps_floats(const Assay *original, const Assay *rewrite) {
    return all_sites(original, rewrite, keeps_site);
}

bool assay_folds_in_part(const Assay *original, const Assay *fenced) {
    return !all_sites(original, fenced, keeps_counts);
}
