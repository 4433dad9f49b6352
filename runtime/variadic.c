/* The variadic forms of printf, which take their floating-point arguments in SSE registers. */
#include "runtime/fortify.h"

/* A function's whole body: `call` sees what follows `last` as `arguments`. */
#define RETURN_WITH_ARGUMENTS(last, call) \
    va_list arguments;                    \
    va_start(arguments, last);            \
    const int result = (call);            \
    va_end(arguments);                    \
    return result

int printf(const char *restrict pattern, ...)
{
    RETURN_WITH_ARGUMENTS(pattern, vfprintf(stdout, pattern, arguments));
}

int fprintf(FILE *restrict stream, const char *restrict pattern, ...)
{
    RETURN_WITH_ARGUMENTS(pattern, vfprintf(stream, pattern, arguments));
}

int snprintf(char *restrict buffer, size_t capacity, const char *restrict pattern, ...)
{
    RETURN_WITH_ARGUMENTS(pattern, vsnprintf(buffer, capacity, pattern, arguments));
}

int sprintf(char *restrict buffer, const char *restrict pattern, ...)
{
    RETURN_WITH_ARGUMENTS(pattern, vsprintf(buffer, pattern, arguments));
}

int __snprintf_chk(char *to, size_t size, int flag, size_t room, const char *pattern, ...)
{
    RETURN_WITH_ARGUMENTS(pattern, __vsnprintf_chk(to, size, flag, room, pattern, arguments));
}

int __sprintf_chk(char *to, int flag, size_t room, const char *pattern, ...)
{
    RETURN_WITH_ARGUMENTS(pattern, __vsprintf_chk(to, flag, room, pattern, arguments));
}

int __fprintf_chk(FILE *stream, int flag, const char *pattern, ...)
{
    RETURN_WITH_ARGUMENTS(pattern, __vfprintf_chk(stream, flag, pattern, arguments));
}

int __printf_chk(int flag, const char *pattern, ...)
{
    RETURN_WITH_ARGUMENTS(pattern, __vprintf_chk(flag, pattern, arguments));
}
