// compile HOW INPUT OPTIONS...: prints the code that a run-time compiler makes of a file.
// HOW is NVRTC's "cubin", "ptx" or "ltoir", or nvJitLink's "link-data", "link-file" or "link-lto".
// With -DLOOK_UP, NVRTC's cubin is fetched through dlsym.
#include <dlfcn.h>
#include <nvJitLink.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 1 << 20 };
static char input[MOST_BYTES], output[MOST_BYTES];

#define CHECK(call) check((int)(call), #call)
static void check(int result, const char *call) {
    if (result != 0) {
        fprintf(stderr, "%s gave %d\n", call, result);
        exit(1);
    }
}

#ifdef LOOK_UP
#define FUNCTION(name) ((__typeof__(&(name)))dlsym(dlopen("libnvrtc.so", RTLD_NOW), #name))
#else
#define FUNCTION(name) name
#endif

static size_t compile(const char *how, int count, const char **options) {
    nvrtcProgram program = NULL;
    CHECK(nvrtcCreateProgram(&program, input, "count.cu", 0, NULL, NULL));
    CHECK(nvrtcAddNameExpression(program, "example::count"));
    CHECK(nvrtcCompileProgram(program, count, options));
    size_t size = 0;
    if (strcmp(how, "cubin") == 0) {
        CHECK(FUNCTION(nvrtcGetCUBINSize)(program, &size));
        CHECK(FUNCTION(nvrtcGetCUBIN)(program, output));
    } else if (strcmp(how, "ptx") == 0) {
        CHECK(nvrtcGetPTXSize(program, &size));
        CHECK(nvrtcGetPTX(program, output));
        CHECK(strlen(output) != --size);
    } else {
        CHECK(nvrtcGetLTOIRSize(program, &size));
        CHECK(nvrtcGetLTOIR(program, output));
    }
    const char *lowered = NULL;
    CHECK(nvrtcGetLoweredName(program, "example::count", &lowered));
    CHECK(strcmp(lowered, "_ZN7example5countEPjjj"));
    CHECK(nvrtcDestroyProgram(&program));
    return size;
}

static size_t link_one(const char *how, const char *path, size_t size, int count,
                       const char **options) {
    nvJitLinkHandle link = NULL;
    CHECK(nvJitLinkCreate(&link, count, options));
    nvJitLinkInputType type = strstr(how, "lto") ? NVJITLINK_INPUT_LTOIR : NVJITLINK_INPUT_PTX;
    CHECK(strstr(how, "file") ? nvJitLinkAddFile(link, type, path)
                              : nvJitLinkAddData(link, type, input, size, path));
    CHECK(nvJitLinkComplete(link));
    CHECK(nvJitLinkGetLinkedCubinSize(link, &size));
    CHECK(nvJitLinkGetLinkedCubin(link, output));
    CHECK(nvJitLinkDestroy(&link));
    return size;
}

int main(int argc, const char **argv) {
    FILE *file = argc > 2 ? fopen(argv[2], "rb") : NULL;
    if (!file)
        return 2;
    size_t size = fread(input, 1, sizeof input - 1, file);
    fclose(file);
    size = strstr(argv[1], "link") ? link_one(argv[1], argv[2], size, argc - 3, argv + 3)
                                   : compile(argv[1], argc - 3, argv + 3);
    return fwrite(output, 1, size, stdout) != size;
}
