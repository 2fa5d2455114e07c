#include "engine/formats/profile.h"

#include <stdlib.h>
#include <string.h>

#include "engine/fingerprint.h"
#include "engine/formats/pack.h"
#include "engine/formats/stored.h"
#include "ir/source.h"

static const StoredFormat format = {"profile", 1, "kernels"};

// Takes both strings.
static KernelProfile *empty_profile(char *name, char *fingerprint) {
    KernelProfile *profile = g_new0(KernelProfile, 1);
    profile->name = name;
    profile->fingerprint = fingerprint;
    profile->blocks = g_array_new(false, true, sizeof(BlockCount));
    profile->branches = g_array_new(false, true, sizeof(BranchCount));
    profile->patterns = g_array_new(false, true, sizeof(PatternCount));
    return profile;
}

KernelProfile *kernel_profile_new(const Function *kernel) {
    return empty_profile(g_strdup(kernel->name), fingerprint_function(kernel));
}

void kernel_profile_free(KernelProfile *profile) {
    if (!profile)
        return;
    g_free(profile->name);
    g_free(profile->fingerprint);
    g_array_unref(profile->blocks);
    g_array_unref(profile->branches);
    g_array_unref(profile->patterns);
    g_free(profile);
}

// BlockCount and BranchCount both begin with their site.
static int site_order(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

uint64_t kernel_profile_warps(const KernelProfile *profile, uint32_t site) {
    unsigned low = 0;
    for (unsigned high = profile->blocks->len; low < high;) {
        unsigned middle = low + (high - low) / 2;
        if (g_array_index(profile->blocks, BlockCount, middle).site <= site)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? g_array_index(profile->blocks, BlockCount, low - 1).warps : 0;
}

char *profile_pattern_text(const PatternCount *count, unsigned pattern) {
    char *text = g_malloc0(count->flag_count + 1);
    for (unsigned i = 0; i < count->flag_count; i++)
        text[i] = pattern >> i & 1 ? '1' : '0';
    return text;
}

const KernelProfile *profile_find(const GPtrArray *profiles, const Function *kernel) {
    g_autofree char *fingerprint = profiles->len ? fingerprint_function(kernel) : NULL;
    FOR_EACH_IN (KernelProfile, profile, profiles) {
        if (strcmp(profile->fingerprint, fingerprint) == 0)
            return profile;
    }
    return NULL;
}

static bool read_count(json_t *json, uint64_t most, uint64_t *count, GError **error) {
    *count = (uint64_t)json_integer_value(json);
    return (json_is_integer(json) && *count <= most) ||
           stored_fail(error, "a site or a count is missing or out of range");
}

static bool read_site(json_t *json, uint32_t *site, GError **error) {
    uint64_t count = 0;
    bool valid = read_count(json, UINT32_MAX, &count, error);
    *site = (uint32_t)count;
    return valid;
}

static bool read_block(json_t *json, void *to, GError **error) {
    BlockCount *block = to;
    return read_site(json_object_get(json, "site"), &block->site, error) &&
           read_count(json_object_get(json, "warps"), INT64_MAX, &block->warps, error);
}

static bool read_branch(json_t *json, void *to, GError **error) {
    BranchCount *branch = to;
    return read_site(json_object_get(json, "site"), &branch->site, error) &&
           read_count(json_object_get(json, "skipped"), INT64_MAX, &branch->skipped, error) &&
           read_count(json_object_get(json, "entered"), INT64_MAX, &branch->entered, error) &&
           read_count(json_object_get(json, "diverged"), INT64_MAX, &branch->diverged, error);
}

static bool read_patterns(json_t *json, void *to, GError **error) {
    PatternCount *count = to;
    json_t *sites = json_object_get(json, "sites");
    if (json_array_size(sites) < 1 || json_array_size(sites) > PROFILE_MAX_FLAGS)
        return stored_fail(error, "a pattern has 1 to %d sites", PROFILE_MAX_FLAGS);
    count->flag_count = (unsigned)json_array_size(sites);
    for (unsigned i = 0; i < count->flag_count; i++) {
        if (!read_site(json_array_get(sites, i), &count->sites[i], error))
            return false;
    }
    if (!json_is_object(json_object_get(json, "warps")))
        return stored_fail(error, "a pattern's \"warps\" must be an object");
    const char *text = NULL;
    json_t *warps = NULL;
    json_object_foreach (json_object_get(json, "warps"), text, warps) {
        if (strlen(text) != count->flag_count || strspn(text, "01") != count->flag_count)
            return stored_fail(error, "\"%s\" is no pattern of %u flags", text, count->flag_count);
        unsigned pattern = 0;
        for (unsigned i = 0; i < count->flag_count; i++)
            pattern |= (unsigned)(text[i] == '1') << i;
        if (!read_count(warps, INT64_MAX, &count->warps[pattern], error))
            return false;
    }
    return true;
}

static bool read_list(json_t *kernel, const char *key, GArray *to,
                      bool (*read_item)(json_t *, void *, GError **), GError **error) {
    json_t *list = json_object_get(kernel, key);
    if (!json_is_array(list))
        return stored_fail(error, "\"%s\" must be an array", key);
    for (unsigned i = 0; i < json_array_size(list); i++) {
        g_array_set_size(to, i + 1);
        if (!read_item(json_array_get(list, i), to->data + (size_t)i * g_array_get_element_size(to),
                       error))
            return false;
    }
    return true;
}

static KernelProfile *read_kernel(json_t *json, GError **error) {
    const char *name = NULL;
    const char *code = NULL;
    int launches = 0;
    if (!stored_unpack(json, error, "{ss ss si}", "name", &name, "code", &code, "launches",
                       &launches))
        return NULL;
    g_autoptr(KernelProfile) profile = empty_profile(g_strdup(name), g_strdup(code));
    profile->launches = (unsigned)MAX(launches, 0);
    if (!read_list(json, "blocks", profile->blocks, read_block, error) ||
        !read_list(json, "branches", profile->branches, read_branch, error) ||
        !read_list(json, "patterns", profile->patterns, read_patterns, error))
        return NULL;
    g_array_sort(profile->blocks, site_order);
    g_array_sort(profile->branches, site_order);
    return g_steal_pointer(&profile);
}

GPtrArray *profile_read(const char *path, GError **error) {
    g_autoptr(json_t) document = stored_read(&format, path, error);
    if (!document)
        return NULL;
    g_autoptr(GPtrArray) profiles =
        g_ptr_array_new_with_free_func((GDestroyNotify)kernel_profile_free);
    json_t *list = json_object_get(document, format.list);
    for (size_t i = 0; i < json_array_size(list); i++) {
        KernelProfile *profile = read_kernel(json_array_get(list, i), error);
        if (!profile) {
            stored_locate_error(&format, path, i, error);
            return NULL;
        }
        g_ptr_array_add(profiles, profile);
    }
    return g_steal_pointer(&profiles);
}

static json_t *branches_to_json(const KernelProfile *profile, const Function *kernel,
                                const LineIndex *lines) {
    json_t *list = json_array();
    FOR_EACH_BLOCK (block, kernel) {
        const Instr *last = block->last;
        const BranchCount *branch = last ? branch_count_at(profile->branches, last->ordinal) : NULL;
        if (!branch)
            continue;
        Position position = source_position(lines, last->location, last->offset);
        g_autofree char *file = g_utf8_make_valid(position.file, -1);
        json_array_append_new(
            list,
            json_pack("{sI ss sI sI sI sI}", "site", (json_int_t)branch->site, "file", file, "line",
                      (json_int_t)position.line, "skipped", (json_int_t)branch->skipped, "entered",
                      (json_int_t)branch->entered, "diverged", (json_int_t)branch->diverged));
    }
    return list;
}

static json_t *patterns_to_json(const PatternCount *count) {
    json_t *sites = json_array();
    for (unsigned i = 0; i < count->flag_count; i++)
        json_array_append_new(sites, json_integer(count->sites[i]));
    json_t *warps = json_object();
    for (unsigned pattern = 0; pattern < 1U << count->flag_count; pattern++) {
        g_autofree char *text = profile_pattern_text(count, pattern);
        if (count->warps[pattern])
            json_object_set_new(warps, text, json_integer((json_int_t)count->warps[pattern]));
    }
    return json_pack("{so so}", "sites", sites, "warps", warps);
}

json_t *profile_document(void) {
    return stored_document(&format, json_array());
}

void profile_add_to_document(json_t *document, const KernelProfile *profile,
                             const Function *kernel) {
    g_autoptr(LineIndex) lines = line_index_new(kernel->module);
    json_t *blocks = json_array();
    for (unsigned i = 0; i < profile->blocks->len; i++) {
        const BlockCount *block = &g_array_index(profile->blocks, BlockCount, i);
        json_array_append_new(blocks, json_pack("{sI sI}", "site", (json_int_t)block->site, "warps",
                                                (json_int_t)block->warps));
    }
    json_t *patterns = json_array();
    for (unsigned i = 0; i < profile->patterns->len; i++)
        json_array_append_new(patterns,
                              patterns_to_json(&g_array_index(profile->patterns, PatternCount, i)));
    json_array_append_new(json_object_get(document, format.list),
                          json_pack("{ss ss si so so so}", "name", profile->name, "code",
                                    profile->fingerprint, "launches", (int)profile->launches,
                                    "branches", branches_to_json(profile, kernel, lines),
                                    "patterns", patterns, "blocks", blocks));
}

bool profile_keep_others(json_t *document, const char *path, GError **error) {
    g_autoptr(json_t) old = stored_read(&format, path, error);
    if (!old)
        return false;
    json_t *list = json_object_get(document, format.list);
    g_autoptr(GHashTable) fresh = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(list); i++)
        g_hash_table_add(fresh, (char *)unpack_text(json_array_get(list, i), "code"));
    json_t *old_list = json_object_get(old, format.list);
    for (size_t i = 0; i < json_array_size(old_list); i++) {
        json_t *kernel = json_array_get(old_list, i);
        const char *code = unpack_text(kernel, "code");
        if (!code || !g_hash_table_contains(fresh, code))
            json_array_append(list, kernel);
    }
    json_object_update_missing(document, old);
    return true;
}
