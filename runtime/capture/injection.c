// The entry point that the driver calls in the user's program, and the dealings with CUPTI.
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/formats/pack.h"
#include "runtime/capture/capture.h"
#include "runtime/capture/hooks.h"

enum { RECORD_BUFFER_BYTES = 1 << 20, FLUSH_MILLISECONDS = 500 };

// CUPTI's calls for buffers, and atexit, pass nothing of ours.
static struct {
    Observer observer;
    void *cupti;
    pid_t owner;
    char *name; // its id would not do: that stays through exec, and repeats in other namespaces
} process;

#define CUPTI(name) ((__typeof__(name) *)dlsym(process.cupti, #name))

static void CUPTIAPI dispatch(void *observer, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                              const void *data) {
    static _Thread_local bool is_our_call;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        const CUpti_ModuleResourceData *module =
            ((const CUpti_ResourceData *)data)->resourceDescriptor;
        g_autoptr(GBytes) cubin = g_bytes_new_static(module->pCubin, module->cubinSize);
        variables_see_cubin(process.observer.archive.variables, cubin);
    } else if (!is_our_call) {
        is_our_call = true;
        hooks_run(observer, id, data);
        is_our_call = false;
    }
}

static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records) {
    *buffer = g_malloc(RECORD_BUFFER_BYTES);
    *bytes = RECORD_BUFFER_BYTES;
    *most_records = 0;
}

// Later versions of the record begin as this one does.
static void see_record(const CUpti_ActivityKernel9 *record) {
    const Outline launch = {
        record->name,
        {(unsigned)record->gridX, (unsigned)record->gridY, (unsigned)record->gridZ},
        {(unsigned)record->blockX, (unsigned)record->blockY, (unsigned)record->blockZ}};
    uint64_t nanoseconds = record->end > record->start ? record->end - record->start : 0;
    if (record->name)
        census_see_time(process.observer.census, &launch, (double)nanoseconds / 1e3);
}

static void CUPTIAPI take_buffer(CUcontext context G_GNUC_UNUSED, uint32_t stream G_GNUC_UNUSED,
                                 uint8_t *buffer, size_t room G_GNUC_UNUSED, size_t bytes) {
    __typeof__(cuptiActivityGetNextRecord) *next = CUPTI(cuptiActivityGetNextRecord);
    for (CUpti_Activity *record = NULL; next(buffer, bytes, &record) == CUPTI_SUCCESS;)
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            see_record((const CUpti_ActivityKernel9 *)record);
    g_free(buffer);
    census_flush(process.observer.census);
}

// A child that was forked has none of CUPTI's threads.
static void flush_times(void) {
    if (getpid() != process.owner)
        return;
    CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    census_flush(process.observer.census);
}

static void collect_times(void) {
    if (CUPTI(cuptiActivityRegisterCallbacks)(lend_buffer, take_buffer) ||
        CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
        journal_note(process.observer.journal, NULL,
                     "CUPTI gives no times, so all launches count alike", false);
    CUPTI(cuptiActivityFlushPeriod)(FLUSH_MILLISECONDS);
    process.owner = getpid();
    atexit(flush_times);
}

// The program's own copy comes first: a process can have only one.
static void *load_cupti(const char *toolkit) {
    static const char *const names[] = {"libcupti.so.13", "libcupti.so.12"};
    static const char *const folders[] = {"lib64", "lib", "extras/CUPTI/lib64"};
    void *library = NULL;
    for (size_t i = 0; !library && i < G_N_ELEMENTS(names); i++)
        library = dlopen(names[i], RTLD_NOW | RTLD_NOLOAD);
    for (size_t i = 0; !library && i < G_N_ELEMENTS(names); i++) {
        library = dlopen(names[i], RTLD_NOW);
        for (size_t f = 0; !library && toolkit && f < G_N_ELEMENTS(folders); f++) {
            g_autofree char *path = g_build_filename(toolkit, folders[f], names[i], NULL);
            library = dlopen(path, RTLD_NOW);
        }
    }
    return library;
}

static bool subscribe(const char *toolkit, GError **error) {
    process.cupti = load_cupti(toolkit);
    if (!process.cupti)
        return stored_fail(error, "libcupti is not found; add its folder to LD_LIBRARY_PATH");
    __typeof__(cuptiEnableCallback) *enable = CUPTI(cuptiEnableCallback);
    CUpti_SubscriberHandle self = NULL;
    CUptiResult status = CUPTI(cuptiSubscribe)(&self, dispatch, &process.observer);
    if (!status)
        status = enable(true, self, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED);
    for (unsigned i = 0; !status && i < hooks_count(); i++)
        status = enable(true, self, CUPTI_CB_DOMAIN_DRIVER_API, hooks_call(i));
    const char *cause = "CUPTI failed";
    if (status)
        CUPTI(cuptiGetResultString)(status, &cause);
    return !status || stored_fail(error, "%s", cause);
}

static bool observe(Observer *observer, const char *folder, json_t *wishes, GError **error) {
    Store *store =
        store_new(folder, process.name,
                  (uint64_t)json_integer_value(json_object_get(wishes, "max_bytes")), error);
    if (!store)
        return false;
    observer->census = census_new(observer->journal);
    observer->archive = (Archive){
        &observer->driver, modules_new(&observer->driver, folder, unpack_text(wishes, "cuobjdump")),
        variables_new(), pointers_new(), store};
    observer->recorder =
        recorder_new(wishes, observer->journal, observer->census, &observer->archive);
    observer->graphs = graphs_new(observer->recorder, &observer->driver);
    if (!driver_load(&observer->driver, error) || !subscribe(unpack_text(wishes, "toolkit"), error))
        return false;
    collect_times();
    return true;
}

__attribute__((visibility("default"))) int InitializeInjection(void);
int InitializeInjection(void) {
    const char *folder = g_getenv(CAPTURE_VARIABLE);
    g_autofree char *path = folder ? g_build_filename(folder, CAPTURE_WISHES, NULL) : NULL;
    g_autoptr(json_t) wishes = path ? json_load_file(path, 0, NULL) : NULL;
    process.name = g_uuid_string_random();
    process.observer.journal = wishes ? journal_open(folder, process.name) : NULL;
    g_autoptr(GError) error = NULL;
    if (process.observer.journal && !observe(&process.observer, folder, wishes, &error))
        journal_fail(process.observer.journal, error->message);
    return true;
}
