#include "runtime/tune/runnable.h"

#include "ir/print.h"
#include "runtime/tune/integer_sums.h"

static bool is_call(const Instr *instr) {
    return instr->opcode == OP_CALL;
}

bool runnable_has(const Function *kernel, bool (*test)(const Instr *instr)) {
    if (ir_function_has(kernel, is_call))
        FOR_EACH_IN (Function, function, kernel->module->functions)
            if (!function->is_kernel && ir_function_has(function, test))
                return true;
    return ir_function_has(kernel, test);
}

static bool calls_through_pointer(const Instr *instr) {
    for (unsigned i = 0; is_call(instr) && i < instr->operand_count; i++)
        if (instr->operands[i].form == FORM_PLAIN)
            return instr->operands[i].kind == OPERAND_REGISTER;
    return false;
}

bool runnable_needs_whole_module(const Function *kernel) {
    return runnable_has(kernel, calls_through_pointer);
}

GBytes *runnable_assemble(const Ptxas *ptxas, const Function *kernel, const GString *text,
                          GError **error) {
    const char *const names[] = {runnable_needs_whole_module(kernel) ? NULL : kernel->name, NULL};
    g_autoptr(Assembly) assembly =
        ptxas_finish(ptxas_start(ptxas, NULL, text->str, text->len, names), error);
    return assembly ? g_bytes_ref(assembly->cubin) : NULL;
}

GBytes *runnable_build(const Ptxas *ptxas, const Function *version, bool integer_sums,
                       GError **error) {
    g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func((GDestroyNotify)ir_function_free);
    FOR_EACH_IN (Function, function, version->module->functions) {
        bool is_subject = function->text.begin == version->text.begin;
        const Function *source = is_subject ? version : function;
        bool sums = integer_sums && (is_subject || !function->is_kernel) &&
                    ir_function_has(source, is_float_sum);
        if (!sums && source == function)
            continue;
        g_ptr_array_add(copies, ir_function_copy(source));
        if (sums)
            integer_sums_make(copies->pdata[copies->len - 1]);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    ir_print_module(text, version->module, copies);
    return runnable_assemble(ptxas, version, text, error);
}
