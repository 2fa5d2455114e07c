#include "runtime/jit/audit/jobs.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/jit/audit/setup.h"
#include "runtime/jit/audit/worker.h"

static Job *jobs;
static pthread_mutex_t jobs_lock = PTHREAD_MUTEX_INITIALIZER;

static Job **place_of(void *handle) {
    Job **place = &jobs;
    while (*place && (*place)->handle != handle)
        place = &(*place)->next;
    return place;
}

Job *job_for(void *handle) {
    pthread_mutex_lock(&jobs_lock);
    Job **place = place_of(handle);
    if (!*place && (*place = calloc(1, sizeof **place)))
        (*place)->handle = handle;
    Job *job = *place;
    pthread_mutex_unlock(&jobs_lock);
    return job;
}

static void output_clear(Output *output) {
    free(output->original.data);
    free(output->replacement.data);
    *output = (Output){0};
}

void job_end(void *handle) {
    pthread_mutex_lock(&jobs_lock);
    Job **place = place_of(handle);
    Job *job = *place;
    if (job)
        *place = job->next;
    pthread_mutex_unlock(&jobs_lock);
    if (!job)
        return;
    output_clear(&job->ptx);
    output_clear(&job->cubin);
    for (char **option = job->options; option && *option; option++)
        free(*option);
    free(job->options);
    free(job->first_input.data);
    free(job);
}

static int real_size(Getter getter, void *handle, size_t *size) {
    Function get = compiler_function(getter.compiler, getter.size);
    return get ? ((int (*)(void *, size_t *))get)(handle, size) : !SUCCESS;
}

static int real_bytes(Getter getter, void *handle, char *bytes) {
    Function get = compiler_function(getter.compiler, getter.bytes);
    return get ? ((int (*)(void *, char *))get)(handle, bytes) : !SUCCESS;
}

Bytes getter_read(Getter getter, void *handle) {
    size_t size = 0;
    Bytes bytes = bytes_new(real_size(getter, handle, &size) == SUCCESS ? size : 0);
    if (!bytes.size || real_bytes(getter, handle, bytes.data) == SUCCESS)
        return bytes;
    free(bytes.data);
    return (Bytes){0};
}

// Whether there is code that has not been seen: a size may be asked twice, and a program compiled
// again.
static bool read_anew(Getter getter, void *handle, Output *output) {
    Bytes now = getter_read(getter, handle);
    if (now.size && now.size == output->original.size &&
        memcmp(now.data, output->original.data, now.size) == 0) {
        free(now.data);
        return false;
    }
    output_clear(output);
    output->original = now;
    return now.size != 0;
}

static int give_size(Getter getter, void *handle, const Output *output, size_t *size) {
    if (!output || !output->replacement.size || !size)
        return real_size(getter, handle, size);
    *size = output->replacement.size;
    return SUCCESS;
}

static int give_bytes(Getter getter, void *handle, const Output *output, char *bytes) {
    if (!output || !output->replacement.size || !bytes)
        return real_bytes(getter, handle, bytes);
    memcpy(bytes, output->replacement.data, output->replacement.size);
    return SUCCESS;
}

static Question question_about(Getter getter, Bytes ptx, Bytes cubin) {
    ptx.size = ptx.data ? strlen(ptx.data) : 0;
    return (Question){getter.compiler->name, getter.compiler->library->l_name, NULL, ptx, cubin};
}

// Even unchanged PTX is marked: CuPy keys its cache by the comments in that of an empty file.
int job_ptx_size(Getter getter, void *handle, size_t *size) {
    Job *job = job_for(handle);
    if (job && read_anew(getter, handle, &job->ptx) && *job->ptx.original.data) {
        const Question question = question_about(getter, job->ptx.original, (Bytes){0});
        bool has_code = strstr(question.ptx.data, ".entry") || strstr(question.ptx.data, ".func");
        Bytes rewritten = setup.rewrites && has_code ? worker_ask(&question) : (Bytes){0};
        char *marked = NULL;
        int length = asprintf(&marked, "%s\n%s",
                              rewritten.size ? rewritten.data : question.ptx.data, setup.mark);
        if (length > 0)
            job->ptx.replacement = (Bytes){marked, (size_t)length + 1};
        free(rewritten.data);
    }
    return give_size(getter, handle, job ? &job->ptx : NULL, size);
}

int job_cubin_size(Getter getter, void *handle, size_t *size, bool (*find_ptx)(Job *, Bytes *)) {
    Job *job = job_for(handle);
    Bytes ptx = {0};
    if (job && read_anew(getter, handle, &job->cubin) && find_ptx(job, &ptx)) {
        const Question question = question_about(getter, ptx, job->cubin.original);
        job->cubin.replacement = worker_ask(&question);
    }
    free(ptx.data);
    return give_size(getter, handle, job ? &job->cubin : NULL, size);
}

int job_ptx(Getter getter, void *handle, char *ptx) {
    Job *job = job_for(handle);
    return give_bytes(getter, handle, job ? &job->ptx : NULL, ptx);
}

int job_cubin(Getter getter, void *handle, char *cubin) {
    Job *job = job_for(handle);
    return give_bytes(getter, handle, job ? &job->cubin : NULL, cubin);
}
