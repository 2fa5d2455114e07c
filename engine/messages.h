// A rewrite's warnings and remarks as lines of text.
#pragma once

#include "engine/rewrite.h"

const char *verdict_name(Verdict verdict);
void messages_add_lines(GString *out, const GPtrArray *lines);
// "file:line:column: remark: ..."
void messages_add_remarks(GString *out, const Module *module, const Rewrite *rewrite);

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared
#define FOR_EACH_REPORT(report, rewrite)                                                           \
    for (const FunctionReport *report = (const FunctionReport *)(rewrite)->functions->data,        \
                              *report##_end = report ? report + (rewrite)->functions->len : NULL;  \
         report != report##_end; report++)
// NOLINTEND(bugprone-macro-parentheses)
