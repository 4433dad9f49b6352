/* The rest of <stdlib.h>: numbers from text, sorting, random numbers. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/number.h"
#include "runtime/blanks.h"

static bool has_prefix(const char *at, char letter, unsigned radix)
{
    return at[0] == '0' && (at[1] | 0x20) == letter && digit_value(at[2]) < radix;
}

/* The magnitude, or UINT64_MAX with ERANGE. C23 has a prefix for binary. */
static uint64_t scan_integer(const char *text, char **end, int base, bool c23, bool *negative)
{
    const char *at = skip_sign(text, negative);
    const unsigned named = has_prefix(at, 'x', 16) ? 16 : c23 && has_prefix(at, 'b', 2) ? 2 : 0;
    const unsigned radix = base ? (unsigned)base : named ? named : at[0] == '0' ? 8 : 10;
    uint64_t value;

    at += radix == named ? 2 : 0;
    if (!parse_digits(at, radix, &value) && digit_value(*at) < radix) {
        errno = ERANGE;
        value = UINT64_MAX;
    }
    for (; digit_value(*at) < radix; at++)
        text = at + 1;
    if (end)
        *end = (char *)text;
    return value;
}

static uint64_t scan_unsigned(const char *text, char **end, int base, bool c23)
{
    bool negative;
    const uint64_t value = scan_integer(text, end, base, c23, &negative);

    return negative && value != UINT64_MAX ? -value : value;
}

static int64_t scan_signed(const char *text, char **end, int base, bool c23)
{
    bool negative;
    const uint64_t value = scan_integer(text, end, base, c23, &negative);

    if (value <= (uint64_t)LONG_MAX + negative)
        return (int64_t)(negative ? -value : value);
    errno = ERANGE;
    return negative ? LONG_MIN : LONG_MAX;
}

/* From glibc 2.38 on, <stdlib.h> turns each name into one of two symbols. */
#define DEFINE_SYMBOL(type, symbol, scan, c23)                                     \
    type define_##symbol(const char *text, char **end, int base) __asm__(#symbol); \
    type define_##symbol(const char *text, char **end, int base)                   \
    {                                                                              \
        return scan(text, end, base, c23);                                         \
    }
#define DEFINE(type, name, scan) \
    DEFINE_SYMBOL(type, name, scan, false) DEFINE_SYMBOL(type, __isoc23_##name, scan, true)

DEFINE(int64_t, strtol, scan_signed)
DEFINE(int64_t, strtoll, scan_signed)
DEFINE(int64_t, strtoimax, scan_signed)
DEFINE(uint64_t, strtoul, scan_unsigned)
DEFINE(uint64_t, strtoull, scan_unsigned)
DEFINE(uint64_t, strtoumax, scan_unsigned)

int atoi(const char *text)
{
    return (int)scan_signed(text, NULL, 10, false);
}

long atol(const char *text)
{
    return scan_signed(text, NULL, 10, false);
}

long long atoll(const char *text)
{
    return scan_signed(text, NULL, 10, false);
}

int abs(int value)
{
    return value < 0 ? -value : value;
}

long labs(long value)
{
    return value < 0 ? -value : value;
}

long long llabs(long long value)
{
    return labs(value);
}

struct heap {
    char *base;
    size_t size;
    int (*compare)(const void *, const void *);
};

static void swap(const struct heap *h, size_t i, size_t j)
{
    for (char *a = h->base + i * h->size, *b = h->base + j * h->size, *end = a + h->size;
         a < end;) {
        const char byte = *a;

        *a++ = *b;
        *b++ = byte;
    }
}

static bool less(const struct heap *h, size_t i, size_t j)
{
    return h->compare(h->base + i * h->size, h->base + j * h->size) < 0;
}

static void sift_down(const struct heap *h, size_t parent, size_t count)
{
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && less(h, child, child + 1);
        if (!less(h, parent, child))
            return;
        swap(h, parent, child);
    }
}

/* A heapsort: no memory, no recursion, no bad case. */
void qsort(void *base, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    const struct heap h = {base, size, compare};

    for (size_t i = count / 2; i--;)
        sift_down(&h, i, count);
    while (count > 1) {
        swap(&h, 0, --count);
        sift_down(&h, 0, count);
    }
}

void *bsearch(const void *key, const void *base, size_t count, size_t size,
              int (*compare)(const void *, const void *))
{
    for (size_t low = 0; low < count;) {
        const size_t middle = low + (count - low) / 2;
        char *element = (char *)base + middle * size;
        const int order = compare(key, element);

        if (order == 0)
            return element;
        *(order < 0 ? &count : &low) = middle + (order > 0);
    }
    return NULL;
}

static _Thread_local uint64_t random_state = GOLDEN_MULTIPLIER;

void srand(unsigned seed)
{
    random_state = GOLDEN_MULTIPLIER * (2 * (uint64_t)seed + 1) ^ GOLDEN_MULTIPLIER << 1;
}

int rand(void)
{
    return (int)(xorshift(&random_state) >> 33);
}

void srandom(unsigned seed) __attribute__((alias("srand")));

long random(void)
{
    return rand();
}
