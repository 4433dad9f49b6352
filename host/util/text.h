/* Turns bytes from a log or a symbol table into text. Free each result with g_free(). */
#pragma once

#include <glib.h>

#include "lib/base.h"

/* Valid UTF-8 on one line, which a terminal, XML and JSON all take as text: each byte of a
 * control character, a direction override or invalid UTF-8 becomes \xNN. Idempotent. */
char *text_safe(struct bytes raw);

/* Lower-case hex, as build IDs are written. */
char *text_hex(struct bytes raw);

/* The bytes as they are, up to any NUL: for paths. */
char *text_raw(struct bytes raw);

/* What follows the last slash of `path`. Not a copy. */
const char *base_name(const char *path);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
