// PTX that a build embeds in a program carries the originals of its rewritten kernels, so that the
// program can be tuned again. They lie in a debug section, which fatbinary keeps and ptxas ignores.
#pragma once

#include "ir/ir.h"

// `text` is `module` with some kernels rewritten.
void originals_append(GString *text, const Module *module);
// The module that `text` was made from: itself, unless it carries originals.
Module *originals_parse(const char *path, const char *text, size_t length, GError **error);
