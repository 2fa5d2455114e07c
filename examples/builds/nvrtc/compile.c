// Compiles a kernel with NVRTC, rewrites it with libptxopt and prints the PTX, which is ready for
// cuModuleLoadData.
//   cc compile.c $(pkg-config --cflags --libs ptxopt) -I$CUDA_HOME/include -L$CUDA_HOME/lib64
//   -lnvrtc
#include <nvrtc.h>
#include <ptxopt.h>
#include <stdio.h>
#include <stdlib.h>

static const char source[] =
    "extern \"C\" __global__ void count(unsigned *out, unsigned limit, unsigned steps) {\n"
    "    unsigned n = threadIdx.x;\n"
    "#pragma unroll 1\n"
    "    for (unsigned i = 0; i < steps; i++)\n"
    "        if (i < limit) n = n + 1;\n"
    "    out[threadIdx.x] = n;\n"
    "}\n";

static void check(nvrtcResult result) {
    if (result != NVRTC_SUCCESS) {
        fprintf(stderr, "%s\n", nvrtcGetErrorString(result));
        exit(1);
    }
}

int main(void) {
    nvrtcProgram program = NULL;
    const char *flags[] = {"--gpu-architecture=compute_90"};
    size_t size = 0;
    check(nvrtcCreateProgram(&program, source, "count.cu", 0, NULL, NULL));
    check(nvrtcCompileProgram(program, 1, flags));
    check(nvrtcGetPTXSize(program, &size));
    char *ptx = malloc(size);
    check(nvrtcGetPTX(program, ptx));

    PtxoptResult *result = ptxopt_rewrite(ptx, size, "count.ptx", NULL);
    const char *faster = ptxopt_result_ptx(result, NULL);
    fputs(ptxopt_result_log(result), stderr);
    fputs(faster ? faster : ptx, stdout);

    ptxopt_result_free(result);
    free(ptx);
    check(nvrtcDestroyProgram(&program));
    return 0;
}
