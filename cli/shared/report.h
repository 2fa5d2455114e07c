// Telling what a rewrite did.
#pragma once

#include "cli/shared/request.h"
#include "engine/messages.h"
#include "ir/source.h"

// To standard error: warnings, and whichever of remarks, trace and times were asked for.
void report_messages(const Request *request, const Job *job);
// "functions" holds an object for each of the rewrite's functions, in their order.
json_t *report_json(const Request *request, const Job *job);
// Adds "file", "line" and "column" to `object`, and returns it.
json_t *report_json_at(json_t *object, Position position);

// Each function's control flow before and after, in Graphviz's language.
GString *report_dot(const Job *job);
