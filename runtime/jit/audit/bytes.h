// Code in memory and in files. Whatever fails gives empty bytes, or -1 for a file.
#pragma once

#include <stddef.h>

typedef struct {
    char *data; // for free(); a NUL follows the last byte
    size_t size;
} Bytes;

Bytes bytes_new(size_t size);
// PTX, up to its NUL if it has one.
Bytes bytes_of_text(const char *text, size_t most);
Bytes bytes_of_file(int file, size_t offset);
Bytes bytes_of_path(const char *path);
// A file in memory, closed on exec, whose number is not one that a child is given.
int bytes_to_file(Bytes bytes);
