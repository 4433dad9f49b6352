/* <string.h> and <strings.h>. */
#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A word at any address. */
typedef uint64_t chunk __attribute__((aligned(1), may_alias));

void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
    return memmove(to, from, size);
}

void *memmove(void *to, const void *from, size_t size)
{
    uint8_t *d = to;
    const uint8_t *s = from;

    if ((uintptr_t)d - (uintptr_t)s >= size) {
        for (; size >= sizeof(chunk); size -= sizeof(chunk), d += sizeof(chunk), s += sizeof(chunk))
            *(chunk *)d = *(const chunk *)s;
        while (size--)
            *d++ = *s++;
    } else {
        for (; size >= sizeof(chunk); size -= sizeof(chunk))
            ((chunk *)(d + size))[-1] = ((const chunk *)(s + size))[-1];
        while (size--)
            d[size] = s[size];
    }
    return to;
}

void *mempcpy(void *restrict to, const void *restrict from, size_t size)
{
    return (char *)memcpy(to, from, size) + size;
}

void *memset(void *to, int byte, size_t size)
{
    const chunk pattern = UINT64_MAX / UINT8_MAX * (uint8_t)byte;
    uint8_t *d = to;

    for (; size >= sizeof(chunk); size -= sizeof(chunk), d += sizeof(chunk))
        *(chunk *)d = pattern;
    while (size--)
        *d++ = (uint8_t)byte;
    return to;
}

void bzero(void *to, size_t size)
{
    memset(to, 0, size);
}

void explicit_bzero(void *to, size_t size) __attribute__((alias("bzero")));

int memcmp(const void *a, const void *b, size_t size)
{
    for (const uint8_t *x = a, *y = b; size--; x++, y++)
        if (*x != *y)
            return *x - *y;
    return 0;
}

int bcmp(const void *a, const void *b, size_t size) __attribute__((alias("memcmp")));

void *memchr(const void *data, int byte, size_t size)
{
    for (const uint8_t *at = data; size--; at++)
        if (*at == (uint8_t)byte)
            return (void *)at;
    return NULL;
}

void *memrchr(const void *data, int byte, size_t size)
{
    while (size--)
        if (((const uint8_t *)data)[size] == (uint8_t)byte)
            return (uint8_t *)data + size;
    return NULL;
}

void *memmem(const void *data, size_t size, const void *part, size_t part_size)
{
    for (size_t at = 0; at + part_size <= size; at++)
        if (memcmp((const char *)data + at, part, part_size) == 0)
            return (char *)data + at;
    return NULL;
}

size_t strnlen(const char *text, size_t limit)
{
    size_t length = 0;

    while (length < limit && text[length])
        length++;
    return length;
}

size_t strlen(const char *text)
{
    return (size_t)(strchrnul(text, 0) - text);
}

int strncmp(const char *a, const char *b, size_t limit)
{
    for (; limit && *a && *a == *b; limit--)
        a++, b++;
    return limit ? (uint8_t)*a - (uint8_t)*b : 0;
}

int strcmp(const char *a, const char *b)
{
    return strncmp(a, b, PTRDIFF_MAX);
}

int strcoll(const char *a, const char *b) __attribute__((alias("strcmp")));

int strncasecmp(const char *a, const char *b, size_t limit)
{
    for (; limit && *a && tolower((uint8_t)*a) == tolower((uint8_t)*b); limit--)
        a++, b++;
    return limit ? tolower((uint8_t)*a) - tolower((uint8_t)*b) : 0;
}

int strcasecmp(const char *a, const char *b)
{
    return strncasecmp(a, b, PTRDIFF_MAX);
}

char *stpcpy(char *restrict to, const char *restrict from)
{
    return (char *)mempcpy(to, from, strlen(from) + 1) - 1;
}

char *strcpy(char *restrict to, const char *restrict from)
{
    stpcpy(to, from);
    return to;
}

char *strncpy(char *restrict to, const char *restrict from, size_t size)
{
    const size_t length = strnlen(from, size);

    memset(mempcpy(to, from, length), 0, size - length);
    return to;
}

char *strncat(char *restrict to, const char *restrict from, size_t limit)
{
    *(char *)mempcpy(to + strlen(to), from, strnlen(from, limit)) = 0;
    return to;
}

char *strcat(char *restrict to, const char *restrict from)
{
    stpcpy(to + strlen(to), from);
    return to;
}

char *strchrnul(const char *text, int c)
{
    while (*text && *text != (char)c)
        text++;
    return (char *)text;
}

char *strchr(const char *text, int c)
{
    char *at = strchrnul(text, c);

    return *at == (char)c ? at : NULL;
}

char *strrchr(const char *text, int c)
{
    return memrchr(text, c, strlen(text) + 1);
}

char *strstr(const char *text, const char *part)
{
    for (const size_t length = strlen(part); strncmp(text, part, length) != 0; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

size_t strspn(const char *text, const char *set)
{
    size_t length = 0;

    while (*strchrnul(set, text[length]))
        length++;
    return length;
}

size_t strcspn(const char *text, const char *set)
{
    size_t length = 0;

    while (!strchr(set, text[length]))
        length++;
    return length;
}

char *strpbrk(const char *text, const char *set)
{
    text += strcspn(text, set);
    return *text ? (char *)text : NULL;
}

char *strtok_r(char *restrict text, const char *restrict set, char **restrict rest)
{
    char *token = text ? text : *rest;

    token += strspn(token, set);
    *rest = token + strcspn(token, set);
    if (**rest)
        *(*rest)++ = 0;
    return *token ? token : NULL;
}

char *strtok(char *restrict text, const char *restrict set)
{
    static _Thread_local char *rest = "";

    return strtok_r(text, set, &rest);
}

char *strndup(const char *text, size_t limit)
{
    const size_t length = strnlen(text, limit);
    char *copy = malloc(length + 1);

    if (copy)
        *(char *)mempcpy(copy, text, length) = 0;
    return copy;
}

char *strdup(const char *text)
{
    return strndup(text, PTRDIFF_MAX);
}

/* Those that this library sets. */
char *strerror(int number)
{
    static const char *const messages[] = {
        [0] = "Success",
        [ENOMEM] = "Cannot allocate memory",
        [EINVAL] = "Invalid argument",
        [EDOM] = "Numerical argument out of domain",
        [ERANGE] = "Numerical result out of range",
        [ENOSYS] = "Function not implemented",
    };

    return (char *)(number >= 0 && number <= ENOSYS && messages[number] ? messages[number]
                                                                        : "Unknown error");
}

/* GNU's, which need not use the buffer. */
char *strerror_r(int number, char *buffer, size_t size)
{
    (void)buffer, (void)size;
    return strerror(number);
}

/* POSIX's. */
int __xpg_strerror_r(int number, char *buffer, size_t size);

int __xpg_strerror_r(int number, char *buffer, size_t size)
{
    if (strlen(strerror(number)) >= size)
        return ERANGE;
    memcpy(buffer, strerror(number), strlen(strerror(number)) + 1);
    return 0;
}
