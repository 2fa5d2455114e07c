// What `ptxopt profile` counted, and the file that holds it. Sites are instruction ordinals.
#pragma once

#include <jansson.h>

#include "passes/cost/counts.h"

enum { PROFILE_MAX_FLAGS = 8 };

typedef struct {
    uint32_t site; // of the block's first instruction
    uint64_t warps;
} BlockCount;

// Branches in a row, each of which skips some work. Bit i of a pattern says that some lane entered
// at sites[i].
typedef struct {
    unsigned flag_count;
    uint32_t sites[PROFILE_MAX_FLAGS];
    uint64_t warps[1 << PROFILE_MAX_FLAGS]; // by pattern
} PatternCount;

typedef struct {
    char *name;
    char *fingerprint;
    unsigned launches;
    GArray *blocks;   // BlockCount, by site
    GArray *branches; // BranchCount, by site
    GArray *patterns; // PatternCount
} KernelProfile;

KernelProfile *kernel_profile_new(const Function *kernel);
void kernel_profile_free(KernelProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelProfile, kernel_profile_free)
// How often a warp ran the instruction `site`.
uint64_t kernel_profile_warps(const KernelProfile *profile, uint32_t site);
// A pattern as it is shown: "1011", the first flag on the left.
char *profile_pattern_text(const PatternCount *count, unsigned pattern);

// A file's KernelProfiles, in an array that frees them. An error's message is complete.
GPtrArray *profile_read(const char *path, GError **error);
// NULL if there is none for this very code.
const KernelProfile *profile_find(const GPtrArray *profiles, const Function *kernel);
// The contents of a file, which are added to one kernel at a time.
json_t *profile_document(void);
void profile_add_to_document(json_t *document, const KernelProfile *profile,
                             const Function *kernel);
// Adds to those contents what the file at `path` knows of other code, under whatever name.
bool profile_keep_others(json_t *document, const char *path, GError **error);
