#include "ir/arena.h"
#include "ir/ir.h"

#include <string.h>

Module *ir_module_new(const char *path, char *text, size_t length) {
    Module *module = g_new0(Module, 1);
    arena_init(&module->arena);
    module->path = g_strdup(path);
    module->text = text;
    module->length = length;
    module->address_bits = 32;
    module->statements = g_array_new(FALSE, FALSE, sizeof(Span));
    module->functions = g_ptr_array_new_with_free_func((GDestroyNotify)ir_function_free);
    module->variables = g_ptr_array_new();
    module->files = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    module->mnemonics = g_hash_table_new(g_str_hash, g_str_equal);
    g_mutex_init(&module->mnemonics_lock);
    module->data_names = g_hash_table_new(g_str_hash, g_str_equal);
    return module;
}

void ir_module_free(Module *module) {
    if (!module)
        return;
    g_array_unref(module->statements);
    g_ptr_array_unref(module->functions);
    g_ptr_array_unref(module->variables);
    g_hash_table_unref(module->files);
    g_hash_table_unref(module->mnemonics);
    g_mutex_clear(&module->mnemonics_lock);
    g_hash_table_unref(module->data_names);
    g_clear_pointer(&module->callee_traits, g_hash_table_unref);
    arena_free(&module->arena);
    g_free(module->fresh_prefix);
    g_free(module->text);
    g_free(module->path);
    g_free(module);
}

const Mnemonic *ir_mnemonic(Module *module, const char *text) {
    g_mutex_lock(&module->mnemonics_lock);
    Mnemonic *mnemonic = g_hash_table_lookup(module->mnemonics, text);
    if (!mnemonic) {
        char *key = arena_string(&module->arena, text, strlen(text));
        mnemonic = ARENA_NEW(&module->arena, Mnemonic, 1);
        mnemonic->text = key;
        mnemonic_decode(mnemonic);
        g_hash_table_insert(module->mnemonics, key, mnemonic);
    }
    g_mutex_unlock(&module->mnemonics_lock);
    return mnemonic;
}

Function *ir_find_function(const Module *module, const char *name) {
    FOR_EACH_IN (Function, function, module->functions)
        if (!strcmp(function->name, name))
            return function;
    return NULL;
}
