// NVRTC compiles as it always does, so logs and lowered names are its own. Only the code that it
// hands out is replaced.
#include "runtime/jit/audit/jobs.h"
#include "runtime/jit/protocol.h"

enum { PTX_SIZE, PTX, CUBIN_SIZE, CUBIN, DESTROY, HOOK_COUNT };
static const Getter ptx_getter = {&nvrtc, PTX_SIZE, PTX};
static const Getter cubin_getter = {&nvrtc, CUBIN_SIZE, CUBIN};

static int get_ptx_size(void *program, size_t *size) {
    return job_ptx_size(ptx_getter, program, size);
}

static int get_ptx(void *program, char *ptx) {
    return job_ptx(ptx_getter, program, ptx);
}

static bool find_ptx(Job *job, Bytes *ptx) {
    *ptx = getter_read(ptx_getter, job->handle);
    return true;
}

static int get_cubin_size(void *program, size_t *size) {
    return job_cubin_size(cubin_getter, program, size, find_ptx);
}

static int get_cubin(void *program, char *cubin) {
    return job_cubin(cubin_getter, program, cubin);
}

static int destroy(void **program) {
    if (program)
        job_end(*program);
    return ((int (*)(void **))compiler_function(&nvrtc, DESTROY))(program);
}

static Hook hooks[HOOK_COUNT + 1] = {
    [PTX_SIZE] = {.name = "nvrtcGetPTXSize", .ours = (Function)get_ptx_size},
    [PTX] = {.name = "nvrtcGetPTX", .ours = (Function)get_ptx},
    [CUBIN_SIZE] = {.name = "nvrtcGetCUBINSize", .ours = (Function)get_cubin_size},
    [CUBIN] = {.name = "nvrtcGetCUBIN", .ours = (Function)get_cubin},
    [DESTROY] = {.name = "nvrtcDestroyProgram", .ours = (Function)destroy},
};

Compiler nvrtc = {.name = JIT_NVRTC, .file_prefix = "libnvrtc", .hooks = hooks};
