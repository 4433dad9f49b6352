/* printf's formatting, with no allocation and no floating point of its own. */
#pragma once

#include <stdarg.h>

#include "lib/base.h"

struct format_spec {
    bool left, plus, space, alternate, zero; /* the flags - + space # 0 */
    size_t width;
    int precision; /* negative if none was given */
    char length;   /* h, l or L, with H for hh; or 0 */
    char conversion;
};

struct formatter {
    void (*write)(struct formatter *f, const char *text, size_t size);
    /* Handles %a, %e, %f and %g. May be NULL. */
    void (*floating)(struct formatter *f, const struct format_spec *spec, va_list *arguments);
    size_t count; /* of characters so far */
};

void format(struct formatter *f, const char *pattern, va_list arguments);

/* For `floating`. A field is format_open(), `size` characters, then format_close(). */
void format_open(struct formatter *f, const struct format_spec *spec, const char *prefix,
                 size_t size);
void format_close(struct formatter *f, const struct format_spec *spec, const char *prefix,
                  size_t size);
void format_put(struct formatter *f, const char *text, size_t size);

/* Writes what fits into a buffer, and keeps it terminated. */
struct string_formatter {
    struct formatter formatter;
    char *at;
    size_t room;
};

struct string_formatter string_formatter(char *buffer, size_t capacity);

/* As snprintf(). */
__attribute__((format(printf, 3, 4))) size_t format_string(char *buffer, size_t capacity,
                                                           const char *pattern, ...);
