/* sscanf(), without wide characters or %m. */
#include <ctype.h>
#include <stdarg.h>

#include "lib/base.h"
#include "runtime/blanks.h"
#include "runtime/kernel.h"

#define MAX_NUMBER 511 /* characters */

struct field {
    size_t width; /* the most characters that it takes */
    size_t size;  /* of an integer of its length; 16 for L */
    void *target; /* NULL for %* */
};

/* <stdio.h> gives the two a name for each edition of C. */
int scan_list(const char *text, const char *pattern, va_list arguments) __asm__("vsscanf");
int scan(const char *text, const char *pattern, ...) __asm__("sscanf");
__asm__(".irp edition, __isoc99_, __isoc23_\n"
        ".globl \\edition\\()vsscanf, \\edition\\()sscanf\n"
        "\\edition\\()vsscanf = vsscanf\n"
        "\\edition\\()sscanf = sscanf\n"
        ".endr");

static void store_integer(const struct field *f, uint64_t value)
{
    if (f->target)
        memcpy(f->target, &value, min_u64(f->size, sizeof value));
}

/* Each of these returns how many characters it took, and 0 if they did not match. */

static size_t take_number(const char *text, const struct field *f, char letter)
{
    char copy[MAX_NUMBER + 1], *end = copy;

    *(char *)mempcpy(copy, text, strnlen(text, min_u64(f->width, MAX_NUMBER))) = 0;
    if (strchr("diouxXp", letter)) {
        const int base = letter == 'i' ? 0 : letter == 'o' ? 8 : strchr("du", letter) ? 10 : 16;
        const uint64_t value =
            strchr("di", letter) ? (uint64_t)strtol(copy, &end, base) : strtoul(copy, &end, base);

        if (end != copy)
            store_integer(f, value);
    } else if (strchr("aefg", tolower(letter))) {
        const long double value = strtold(copy, &end);

        if (end != copy && f->target && f->size == sizeof(float))
            *(float *)f->target = (float)value;
        else if (end != copy && f->target && f->size == sizeof(double))
            *(double *)f->target = (double)value;
        else if (end != copy && f->target)
            *(long double *)f->target = value;
    }
    return (size_t)(end - copy);
}

/* `set` is what stands between the brackets. */
static bool in_set(uint8_t c, const char *set, const char *end)
{
    const bool inverted = *set == '^';

    for (set += inverted; set < end; set++) {
        const uint8_t low = (uint8_t)*set;

        set += set + 2 < end && set[1] == '-' ? 2 : 0;
        if (c >= low && c <= (uint8_t)*set)
            return !inverted;
    }
    return inverted;
}

static size_t take_text(const char *text, const struct field *f, const char **pattern)
{
    const char letter = **pattern, *set = *pattern + 1;
    const size_t width = letter == 'c' && f->width == SIZE_MAX ? 1 : f->width;
    size_t size = 0;

    if (letter == '[') {
        const char *first = set + (*set == '^');

        if (!*first || !(*pattern = strchr(first + 1, ']')))
            return 0;
    }
    while (size < width && text[size] &&
           (letter == 's' ? !isspace((uint8_t)text[size])
                          : letter == 'c' || in_set((uint8_t)text[size], set, *pattern)))
        size++;
    if (f->target && size) {
        memcpy(f->target, text, size);
        if (letter != 'c')
            ((char *)f->target)[size] = 0;
    }
    return size;
}

/* From the width to the conversion's letter, which it returns. */
static const char *read_field(const char *pattern, struct field *f)
{
    f->width = isdigit((uint8_t)*pattern) ? strtoul(pattern, (char **)&pattern, 10) : SIZE_MAX;
    for (f->size = sizeof(int); *pattern && strchr("hlLjzt", *pattern); pattern++)
        f->size = *pattern == 'h' ? f->size / 2 : *pattern == 'L' ? 16 : sizeof(long);
    f->size = *pattern == 'p' ? sizeof(void *) : f->size;
    return pattern;
}

int scan_list(const char *text, const char *pattern, va_list arguments)
{
    const char *at = text;
    int stored = 0;

    for (; *pattern; pattern++) {
        if (isspace((uint8_t)*pattern)) {
            at = skip_space(at);
            continue;
        }
        if (*pattern != '%' || pattern[1] == '%') {
            at = *pattern == '%' && *++pattern ? skip_space(at) : at;
            if (*at != *pattern)
                break;
            at++;
            continue;
        }

        const bool discards = pattern[1] == '*';
        struct field f = {.target = discards ? NULL : va_arg(arguments, void *)};

        pattern = read_field(pattern + 1 + discards, &f);
        if (*pattern == 'n') {
            store_integer(&f, (uint64_t)(at - text));
            continue;
        }
        if (!*pattern)
            break;
        at = strchr("c[", *pattern) ? at : skip_space(at);

        const size_t size =
            strchr("cs[", *pattern) ? take_text(at, &f, &pattern) : take_number(at, &f, *pattern);

        if (!size)
            return stored || *at ? stored : EOF;
        at += size;
        stored += !discards;
    }
    return stored || *at || !*pattern ? stored : EOF;
}

int scan(const char *text, const char *pattern, ...)
{
    va_list arguments;

    va_start(arguments, pattern);

    const int stored = scan_list(text, pattern, arguments);

    va_end(arguments);
    return stored;
}
