// The variables of the modules that a program has loaded. Any thread may call.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Variables Variables;

Variables *variables_new(void);
// The machine code that the driver has chosen or made of an image.
void variables_see_cubin(Variables *all, GBytes *cubin);
// The names of those in all modules that have a kernel of that name; may be NULL.
GPtrArray *variables_beside(Variables *all, const char *kernel);
// Whether some module's initialiser gives the variable these contents.
bool variables_is_initial(Variables *all, const char *variable, GBytes *contents);
