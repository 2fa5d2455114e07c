// PTX inputs are rewritten on their way in. With -lto the PTX is made inside the library, which
// gives either it or the cubin, so a twin link is asked for the PTX.
#include <stdlib.h>
#include <string.h>

#include "runtime/jit/audit/jobs.h"
#include "runtime/jit/audit/setup.h"
#include "runtime/jit/audit/words.h"
#include "runtime/jit/audit/worker.h"
#include "runtime/jit/protocol.h"

enum {
    CREATE,
    ADD_DATA,
    ADD_FILE,
    COMPLETE,
    PTX_SIZE,
    PTX,
    CUBIN_SIZE,
    CUBIN,
    DESTROY,
    HOOK_COUNT
};
enum { INPUT_PTX = 2 }; // of nvJitLinkInputType
static const Getter ptx_getter = {&nvjitlink, PTX_SIZE, PTX};
static const Getter cubin_getter = {&nvjitlink, CUBIN_SIZE, CUBIN};

// The library's own function, which has the type of ours.
#define REAL(index, ours) ((__typeof__(&(ours)))compiler_function(&nvjitlink, index))

static bool has_option(const Job *job, const char *wanted) {
    for (char **option = job->options; option && *option; option++)
        if (strcmp(*option, wanted) == 0)
            return true;
    return false;
}

static int create(void **link, uint32_t count, const char **options) {
    int result = REAL(CREATE, create)(link, count, options);
    Job *job = result == SUCCESS ? job_for(*link) : NULL;
    if (!job || !(job->options = words_copy(options, count)))
        return result;
    if (has_option(job, "-lto") && !has_option(job, "-ptx")) {
        job->options[count] = "-ptx";
        if (REAL(CREATE, create)(&job->twin, count + 1, (const char **)job->options) != SUCCESS)
            job->twin = NULL;
        job->options[count] = NULL;
    }
    return result;
}

// Takes `ptx`, which is empty for other inputs. PTX from NVRTC has been rewritten already.
static Bytes note_input(Job *job, Bytes ptx) {
    const Question question = {JIT_NVJITLINK, nvjitlink.library->l_name, job->options, ptx, {0}};
    bool is_wanted = setup.rewrites && ptx.size && !strstr(ptx.data, setup.mark);
    Bytes rewritten = is_wanted ? worker_ask(&question) : (Bytes){0};
    if (job->input_count++ == 0)
        job->first_input = ptx;
    else
        free(ptx.data);
    return rewritten;
}

static int add_data(void *link, int type, const void *data, size_t size, const char *name);

// Takes `ptx`.
static int add_rewritten(void *link, Bytes ptx, const char *name) {
    int result = REAL(ADD_DATA, add_data)(link, INPUT_PTX, ptx.data, ptx.size + 1, name);
    free(ptx.data);
    return result;
}

static int add_data(void *link, int type, const void *data, size_t size, const char *name) {
    Job *job = job_for(link);
    if (job && job->twin)
        REAL(ADD_DATA, add_data)(job->twin, type, data, size, name);
    Bytes ptx =
        job ? note_input(job, bytes_of_text(data, type == INPUT_PTX ? size : 0)) : (Bytes){0};
    return ptx.size ? add_rewritten(link, ptx, name)
                    : REAL(ADD_DATA, add_data)(link, type, data, size, name);
}

static int add_file(void *link, int type, const char *path) {
    Job *job = job_for(link);
    if (job && job->twin)
        REAL(ADD_FILE, add_file)(job->twin, type, path);
    bool is_ptx = type == INPUT_PTX && path;
    Bytes ptx = job ? note_input(job, is_ptx ? bytes_of_path(path) : (Bytes){0}) : (Bytes){0};
    return ptx.size ? add_rewritten(link, ptx, path) : REAL(ADD_FILE, add_file)(link, type, path);
}

static int complete(void *link) {
    int result = REAL(COMPLETE, complete)(link);
    Job *job = job_for(link);
    if (result == SUCCESS && job && job->twin)
        REAL(COMPLETE, complete)(job->twin);
    return result;
}

static int get_ptx_size(void *link, size_t *size) {
    return job_ptx_size(ptx_getter, link, size);
}

static int get_ptx(void *link, char *ptx) {
    return job_ptx(ptx_getter, link, ptx);
}

static bool find_ptx(Job *job, Bytes *ptx) {
    bool is_one_ptx = job->input_count == 1 && job->first_input.size;
    if (is_one_ptx)
        *ptx = bytes_of_text(job->first_input.data, job->first_input.size);
    else if (job->twin)
        *ptx = getter_read(ptx_getter, job->twin);
    return is_one_ptx ? !setup.rewrites : job->twin != NULL;
}

static int get_cubin_size(void *link, size_t *size) {
    return job_cubin_size(cubin_getter, link, size, find_ptx);
}

static int get_cubin(void *link, char *cubin) {
    return job_cubin(cubin_getter, link, cubin);
}

static int destroy(void **link) {
    Job *job = link ? job_for(*link) : NULL;
    if (job && job->twin)
        REAL(DESTROY, destroy)(&job->twin);
    if (job)
        job_end(*link);
    return REAL(DESTROY, destroy)(link);
}

static Hook hooks[HOOK_COUNT + 1] = {
    [CREATE] = {.name = "nvJitLinkCreate", .ours = (Function)create},
    [ADD_DATA] = {.name = "nvJitLinkAddData", .ours = (Function)add_data},
    [ADD_FILE] = {.name = "nvJitLinkAddFile", .ours = (Function)add_file},
    [COMPLETE] = {.name = "nvJitLinkComplete", .ours = (Function)complete},
    [PTX_SIZE] = {.name = "nvJitLinkGetLinkedPtxSize", .ours = (Function)get_ptx_size},
    [PTX] = {.name = "nvJitLinkGetLinkedPtx", .ours = (Function)get_ptx},
    [CUBIN_SIZE] = {.name = "nvJitLinkGetLinkedCubinSize", .ours = (Function)get_cubin_size},
    [CUBIN] = {.name = "nvJitLinkGetLinkedCubin", .ours = (Function)get_cubin},
    [DESTROY] = {.name = "nvJitLinkDestroy", .ours = (Function)destroy},
};

Compiler nvjitlink = {.name = JIT_NVJITLINK, .file_prefix = "libnvJitLink", .hooks = hooks};
