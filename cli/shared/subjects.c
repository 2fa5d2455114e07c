#include "cli/shared/subjects.h"

#include <string.h>

#include "cli/shared/session.h"
#include "engine/fingerprint.h"
#include "engine/formats/pack.h"
#include "engine/names.h"
#include "engine/originals.h"
#include "runtime/tune/runnable.h"

enum { DIGITS_SHOWN = 8 };

typedef struct {
    const Sources *sources;
    GPtrArray *subjects, *modules;
    GHashTable *by_file;  // the name of a captured file -> Module
    GHashTable *by_place; // a kernel's name and captured file -> Subject
    GHashTable *by_code;  // its name and fingerprint -> Subject
} Finder;

static void subject_free(void *data) {
    Subject *subject = data;
    g_free(subject->name);
    ptxas_free(subject->ptxas);
    g_array_unref(subject->launches);
    g_free(subject->obstacle);
    g_free(subject);
}

static Subject *add_subject(const Finder *finder, const char *symbol, const Function *kernel) {
    Subject *subject = g_new(Subject, 1);
    *subject = (Subject){.symbol = symbol,
                         .name = name_without_parameters(symbol),
                         .kernel = kernel,
                         .launches = g_array_new(false, false, sizeof(unsigned))};
    g_ptr_array_add(finder->subjects, subject);
    return subject;
}

// `detail` may be NULL.
static char *key_of(const char *symbol, const char *detail) {
    g_autofree char *name = fingerprint_name(symbol);
    return g_strconcat(name, " ", detail, NULL);
}

static Subject *subject_at(const Finder *finder, const char *symbol, const char *ptx) {
    g_autofree char *key = key_of(symbol, ptx);
    return g_hash_table_lookup(finder->by_place, key);
}

// NULL, with the cause in `*obstacle`, if there is none.
static const Function *captured_kernel(const Finder *finder, const SeenKernel *seen,
                                       char **obstacle) {
    Module *module = seen->ptx ? g_hash_table_lookup(finder->by_file, seen->ptx) : NULL;
    g_autoptr(GError) error = NULL;
    if (seen->ptx && !module) {
        g_autofree char *path = g_canonicalize_filename(seen->ptx, finder->sources->file->folder);
        g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, &error);
        if (file && g_mapped_file_get_length(file))
            module = originals_parse(seen->ptx, g_mapped_file_get_contents(file),
                                     g_mapped_file_get_length(file), &error);
        if (module) {
            g_ptr_array_add(finder->modules, module);
            g_hash_table_insert(finder->by_file, (char *)seen->ptx, module);
        }
    }
    const Function *kernel = module ? ir_find_function(module, seen->name) : NULL;
    if (!kernel && error)
        *obstacle = g_strdup_printf("its PTX cannot be read: %.*s",
                                    (int)strcspn(error->message, "\n"), error->message);
    else if (!kernel)
        *obstacle = g_strdup(seen->no_ptx ? seen->no_ptx : "the capture does not hold its PTX");
    return kernel;
}

// A kernel that needs no link can be replayed, even if its build links.
static Ptxas *ptxas_for(const Sources *sources, const SeenKernel *seen) {
    const Arguments *arguments = sources->arguments;
    const char *path = seen->ptxas && sources->is_fresh && !arguments->ptxas ? seen->ptxas
                       : sources->ptxas                                      ? sources->ptxas->path
                                                                             : NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_auto(GStrv) own = unpack_words(seen->ptxas_options);
    for (char **word = own; word && *word; word++)
        if (strcmp(*word, "-c") != 0 && strcmp(*word, "--compile-only") != 0)
            g_strv_builder_add(words, *word);
    if (arguments->ptxas_options)
        g_strv_builder_addv(words, (const char **)arguments->ptxas_options);
    g_auto(GStrv) options = g_strv_builder_end(words);
    return path ? ptxas_with_options(path, arguments->arch, options) : NULL;
}

static void count_towards(const Finder *finder, Subject *subject, const SeenKernel *seen) {
    g_hash_table_insert(finder->by_place, key_of(seen->name, seen->ptx), subject);
    subject->microseconds += seen->microseconds;
    subject->count += seen->launches;
}

// A template may be in many modules; a tuning file has one entry for all.
static void add_captured(const Finder *finder, const SeenKernel *seen) {
    g_autofree char *obstacle = NULL;
    const Function *kernel = captured_kernel(finder, seen, &obstacle);
    g_autofree char *code = kernel ? fingerprint_function(kernel) : NULL;
    g_autofree char *key = key_of(seen->name, code);
    Subject *subject = g_hash_table_lookup(finder->by_code, key);
    if (!subject) {
        subject = add_subject(finder, seen->name, kernel);
        subject->ptxas = ptxas_for(finder->sources, seen);
        subject->obstacle = obstacle || subject->ptxas
                                ? g_steal_pointer(&obstacle)
                                : g_strdup("ptxas is not found; name it with --ptxas");
        g_hash_table_insert(finder->by_code, g_steal_pointer(&key), subject);
    }
    count_towards(finder, subject, seen);
}

static bool has_code(const Finder *finder, const SeenKernel *seen, const char *code) {
    g_autofree char *obstacle = NULL;
    const Function *kernel = captured_kernel(finder, seen, &obstacle);
    g_autofree char *own = kernel ? fingerprint_function(kernel) : NULL;
    return g_strcmp0(own, code) == 0;
}

// Of several kernels of its name it takes those with its code, if there are any.
static void add_named(const Finder *finder, const Function *kernel, const GPtrArray *namesakes) {
    Subject *subject = add_subject(finder, kernel->name, kernel);
    subject->ptxas = ptxas_for(finder->sources, &(SeenKernel){0});
    if (!namesakes) {
        g_hash_table_insert(finder->by_place, key_of(kernel->name, NULL), subject);
        return;
    }
    g_autofree char *code = fingerprint_function(kernel);
    g_autoptr(GPtrArray) equal = g_ptr_array_new();
    FOR_EACH_IN (SeenKernel, seen, namesakes)
        if (namesakes->len > 1 && has_code(finder, seen, code))
            g_ptr_array_add(equal, seen);
    FOR_EACH_IN (SeenKernel, seen, equal->len ? equal : namesakes)
        count_towards(finder, subject, seen);
}

static void list_kernels(const Finder *finder) {
    const Sources *sources = finder->sources;
    const GArray *kernels = sources->file->kernels;
    g_autoptr(GHashTable) by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < kernels->len; i++) {
        SeenKernel *seen = &g_array_index(kernels, SeenKernel, i);
        if (!sources->module && name_matches(sources->arguments->kernels, seen->name))
            add_captured(finder, seen);
        g_autofree char *name = fingerprint_name(seen->name);
        if (!g_hash_table_contains(by_name, name))
            g_hash_table_insert(by_name, g_strdup(name), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_name, name), seen);
    }
    for (unsigned i = 0; sources->module && i < sources->module->functions->len; i++) {
        const Function *function = sources->module->functions->pdata[i];
        g_autofree char *name = fingerprint_name(function->name);
        if (function->is_kernel && name_matches(sources->arguments->kernels, function->name))
            add_named(finder, function, g_hash_table_lookup(by_name, name));
    }
}

static void match_launches(const Finder *finder) {
    const LaunchFile *file = finder->sources->file;
    const char *indexes = finder->sources->indexes;
    for (unsigned i = 0; i < file->launches->len; i++) {
        const Launch *launch = file->launches->pdata[i];
        Subject *subject = subject_at(finder, launch->kernel, launch->ptx);
        if (!subject || (indexes && !launch_indexes_hold(indexes, launch->index)))
            continue;
        g_array_append_val(subject->launches, i);
        subject->replayed += launch->microseconds;
    }
    for (unsigned i = 0; i < file->notes->len; i++) {
        const CaptureNote *note = &g_array_index(file->notes, CaptureNote, i);
        Subject *subject = note->kernel ? subject_at(finder, note->kernel, note->ptx) : NULL;
        if (subject && note->left_out && !subject->launches->len && !subject->obstacle)
            subject->obstacle = g_strdup(note->text);
        else if (subject || !note->kernel)
            capture_print_note(note);
    }
}

// A texture's handle is a small number that means nothing in another process.
static bool uses_texture(const Instr *instr) {
    static const char *const accesses[] = {"tex.",  "tld4.",  "txq.", "suld.",
                                           "sust.", "sured.", "suq."};
    for (size_t i = 0; i < G_N_ELEMENTS(accesses); i++)
        if (g_str_has_prefix(instr->mnemonic->text, accesses[i]))
            return true;
    return false;
}

// False if the subject is of no concern.
static bool find_obstacle(const Sources *sources, Subject *subject) {
    if (!subject->obstacle && subject->launches->len && runnable_has(subject->kernel, uses_texture))
        subject->obstacle = g_strdup("textures and surfaces cannot be replayed");
    if (!subject->obstacle && !subject->launches->len && subject->count && !sources->indexes)
        subject->obstacle = g_strdup("none of its launches could be captured");
    return subject->launches->len || subject->obstacle;
}

static void tell_namesakes_apart(const GPtrArray *subjects) {
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) repeated = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH_IN (Subject, subject, subjects)
        if (!g_hash_table_add(names, subject->name))
            g_hash_table_add(repeated, g_strdup(subject->name));
    FOR_EACH_IN (Subject, subject, subjects) {
        if (!subject->kernel || !g_hash_table_contains(repeated, subject->name))
            continue;
        g_autofree char *name = subject->name;
        g_autofree char *code = fingerprint_function(subject->kernel);
        subject->name = g_strdup_printf("%s [%.*s]", name, DIGITS_SHOWN, code);
    }
}

static int by_time(const void *left, const void *right) {
    double a = (*(Subject *const *)left)->microseconds,
           b = (*(Subject *const *)right)->microseconds;
    return (a < b) - (a > b);
}

GPtrArray *subjects_find(const Sources *sources, GPtrArray *modules) {
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GHashTable) by_file = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) by_place = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_code = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Finder finder = {sources, all, modules, by_file, by_place, by_code};
    list_kernels(&finder);
    match_launches(&finder);
    double total = 0;
    for (unsigned i = 0; i < sources->file->kernels->len; i++)
        total += g_array_index(sources->file->kernels, SeenKernel, i).microseconds;
    GPtrArray *launched = g_ptr_array_new_with_free_func(subject_free);
    FOR_EACH_IN (Subject, subject, all) {
        subject->share = total > 0 ? subject->microseconds / total : 0;
        if (find_obstacle(sources, subject))
            g_ptr_array_add(launched, subject);
        else
            subject_free(subject);
    }
    g_ptr_array_sort(launched, by_time);
    tell_namesakes_apart(launched);
    return launched;
}
