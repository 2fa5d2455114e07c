// Messages go to the log, or else to standard error. Warnings go to both, and are left in the cache
// for later runs to repeat.
#pragma once

// Whole lines.
void messages_show(const char *text);
void messages_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
// For a process whose own standard error nobody will read.
void messages_use_relay(void);
