// What `ptxopt tune` says of its kernels. The facts are gathered as JSON, and the text renders
// that.
#pragma once

#include "cli/shared/subjects.h"
#include "runtime/tune/tuner.h"

json_t *tune_row(const Subject *subject, const Tuned *tuned);
json_t *tune_row_of_failure(const Subject *subject, const char *cause);
// Adds the totals of `rows` to `document`.
void tune_add_totals(json_t *document, const json_t *rows);

void tune_print_row(const json_t *row);
// Prints nothing if the program's times are not known.
void tune_print_table(const json_t *document);
