#include "runtime/replay/driver.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

G_DEFINE_QUARK(ptxopt_driver_error, driver_error)

bool driver_load(Driver *driver, GError **error) {
    static const struct {
        const char *symbol;
        size_t offset;
    } functions[] = {
#define DRIVER_ROW(name, suffix, ...) {#name #suffix, offsetof(Driver, name)},
        DRIVER_FUNCTIONS(DRIVER_ROW)
#undef DRIVER_ROW
    };
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library) {
        g_set_error(error, DRIVER_ERROR, DRIVER_ERROR_ABSENT,
                    "this needs an NVIDIA GPU, but no driver is installed (%s)", dlerror());
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        void *function = dlsym(library, functions[i].symbol);
        if (!function) {
            g_set_error(error, DRIVER_ERROR, DRIVER_ERROR_ABSENT,
                        "this needs an NVIDIA driver for CUDA 12.4 or later; this one lacks %s",
                        functions[i].symbol);
            return false;
        }
        memcpy((char *)driver + functions[i].offset, &function, sizeof function);
    }
    return true;
}

bool driver_check(const Driver *driver, int status, const char *doing, GError **error) {
    if (status == 0)
        return true;
    const char *text = NULL;
    driver->cuGetErrorString(status, &text);
    bool faulted = status >= DRIVER_FIRST_FAULT && status <= DRIVER_LAST_FAULT &&
                   status != DRIVER_OUT_OF_RESOURCES;
    g_set_error(error, DRIVER_ERROR, faulted ? DRIVER_ERROR_FAULTED : DRIVER_ERROR_FAILED,
                "%s: %s (CUDA error %d)", faulted ? "the kernel faulted" : doing,
                text ? text : "unknown error", status);
    return false;
}

unsigned driver_sm(const Driver *driver, int device) {
    int major = 0, minor = 0;
    driver->cuDeviceGetAttribute(&major, DEVICE_MAJOR, device);
    driver->cuDeviceGetAttribute(&minor, DEVICE_MINOR, device);
    return (unsigned)(10 * major + minor);
}
