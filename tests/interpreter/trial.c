#include "tests/interpreter/interpreter.h"

G_DEFINE_QUARK(ptxopt_interpreter_error, interpreter_error)

Trial *trial_new(unsigned blocks, unsigned threads) {
    Trial *trial = g_new(Trial, 1);
    *trial = (Trial){.grid = {blocks, 1, 1}, .block = {threads, 1, 1}, .max_steps = 5000000};
    return trial;
}

void trial_free(Trial *trial) {
    for (unsigned i = 0; i < trial->buffer_count; i++)
        g_bytes_unref(trial->buffers[i]);
    g_free(trial);
}

uint32_t *trial_add_buffer(Trial *trial, size_t words) {
    g_assert(trial->buffer_count < TRIAL_MAX_BUFFERS);
    uint32_t *data = g_new0(uint32_t, words);
    trial_add_pointer(trial, (int)trial->buffer_count, 0);
    trial->buffers[trial->buffer_count++] = g_bytes_new_take(data, words * sizeof *data);
    return data;
}

void trial_add_pointer(Trial *trial, int buffer, uint64_t offset) {
    g_assert(trial->argument_count < TRIAL_MAX_ARGUMENTS);
    trial->arguments[trial->argument_count++] = (TrialArgument){buffer, offset};
}

void trial_add_value(Trial *trial, uint64_t value) {
    trial_add_pointer(trial, -1, value);
}

void aftermath_free(Aftermath *aftermath) {
    g_ptr_array_unref(aftermath->buffers);
    g_free(aftermath);
}

char *aftermath_difference(const Aftermath *expected, const Aftermath *actual) {
    for (unsigned i = 0; i < expected->buffers->len; i++) {
        if (g_bytes_equal(expected->buffers->pdata[i], actual->buffers->pdata[i]))
            continue;
        const uint32_t *before = g_bytes_get_data(expected->buffers->pdata[i], NULL);
        const uint32_t *after = g_bytes_get_data(actual->buffers->pdata[i], NULL);
        size_t word = 0;
        while (before[word] == after[word])
            word++;
        return g_strdup_printf("word %zu of buffer %u is 0x%08x, not 0x%08x", word, i, after[word],
                               before[word]);
    }
    if (expected->ordered_traffic != actual->ordered_traffic)
        return g_strdup("a thread's volatile and atomic accesses changed in number or order");
    return NULL;
}
