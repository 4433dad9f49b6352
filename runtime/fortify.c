#include "runtime/fortify.h"

#include "runtime/kernel.h"

void __stack_chk_fail(void)
{
    runtime_abort("stack smashing detected");
}

static size_t checked(size_t size, size_t room)
{
    if (size > room)
        runtime_abort("buffer overflow detected");
    return size;
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room)
{
    return memcpy(to, from, checked(size, room));
}

void *__memmove_chk(void *to, const void *from, size_t size, size_t room)
{
    return memmove(to, from, checked(size, room));
}

void *__mempcpy_chk(void *to, const void *from, size_t size, size_t room)
{
    return mempcpy(to, from, checked(size, room));
}

void *__memset_chk(void *to, int byte, size_t size, size_t room)
{
    return memset(to, byte, checked(size, room));
}

void __explicit_bzero_chk(void *to, size_t size, size_t room)
{
    explicit_bzero(to, checked(size, room));
}

long __fdelt_chk(long descriptor)
{
    return (long)checked((size_t)descriptor, 1023) / 64;
}

char *__strcpy_chk(char *to, const char *from, size_t room)
{
    return __memcpy_chk(to, from, strlen(from) + 1, room);
}

char *__stpcpy_chk(char *to, const char *from, size_t room)
{
    return (char *)__mempcpy_chk(to, from, strlen(from) + 1, room) - 1;
}

char *__strncpy_chk(char *to, const char *from, size_t size, size_t room)
{
    return strncpy(to, from, checked(size, room));
}

char *__strncat_chk(char *to, const char *from, size_t limit, size_t room)
{
    checked(strlen(to) + strnlen(from, limit) + 1, room);
    return strncat(to, from, limit);
}

char *__strcat_chk(char *to, const char *from, size_t room)
{
    return __strncat_chk(to, from, strlen(from), room);
}

int __vsnprintf_chk(char *to, size_t size, int flag, size_t room, const char *pattern,
                    va_list arguments)
{
    (void)flag;
    return vsnprintf(to, checked(size, room), pattern, arguments);
}

int __vsprintf_chk(char *to, int flag, size_t room, const char *pattern, va_list arguments)
{
    (void)flag;
    return (int)checked((size_t)vsnprintf(to, room, pattern, arguments) + 1, room) - 1;
}

int __vfprintf_chk(FILE *stream, int flag, const char *pattern, va_list arguments)
{
    (void)flag;
    return vfprintf(stream, pattern, arguments);
}

int __vprintf_chk(int flag, const char *pattern, va_list arguments)
{
    (void)flag;
    return vprintf(pattern, arguments);
}
