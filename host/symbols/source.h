/* Source lines and inlined calls, from a binary's DWARF. */
#pragma once

#include "host/symbols/binary.h"

/* Its strings belong to the binary. */
struct source_level {
    const char *function;  /* mangled; NULL for the real function */
    const char *directory; /* against which `file` is relative, or NULL */
    const char *file;      /* NULL if it is unknown */
    unsigned line;
};

/* The real function's struct source_level, then one for each call that is inlined at `address`,
 * outermost first. Each has the line that it had reached. Never empty; g_array_unref() it. */
GArray *source_levels(struct binary *b, uint64_t address);
