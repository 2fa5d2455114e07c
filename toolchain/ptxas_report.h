// Reading what ptxas --verbose prints. A guess here would let a rewrite pass unvetted, so figures
// are taken only from lines of exactly the known form, in exactly the known order.
#pragma once

#include "toolchain/ptxas.h"

// Kernel name -> KernelReport, without its code. An error is PTXAS_ERROR_BROKEN.
GHashTable *ptxas_report_read(char *const *lines, GError **error);
