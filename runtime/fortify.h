/* What -fstack-protector and _FORTIFY_SOURCE call. `room` is the size of the target, and `flag` is
 * about %n, which this printf lacks. A failed check ends the run as abort() does. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

void __stack_chk_fail(void);
void *__memcpy_chk(void *to, const void *from, size_t size, size_t room);
void *__memmove_chk(void *to, const void *from, size_t size, size_t room);
void *__mempcpy_chk(void *to, const void *from, size_t size, size_t room);
void *__memset_chk(void *to, int byte, size_t size, size_t room);
void __explicit_bzero_chk(void *to, size_t size, size_t room);
char *__strcpy_chk(char *to, const char *from, size_t room);
char *__stpcpy_chk(char *to, const char *from, size_t room);
char *__strncpy_chk(char *to, const char *from, size_t size, size_t room);
char *__strncat_chk(char *to, const char *from, size_t limit, size_t room);
char *__strcat_chk(char *to, const char *from, size_t room);
long __fdelt_chk(long descriptor); /* its word in an fd_set */
int __vsnprintf_chk(char *to, size_t size, int flag, size_t room, const char *pattern,
                    va_list arguments);
int __vsprintf_chk(char *to, int flag, size_t room, const char *pattern, va_list arguments);
int __vfprintf_chk(FILE *stream, int flag, const char *pattern, va_list arguments);
int __vprintf_chk(int flag, const char *pattern, va_list arguments);
int __snprintf_chk(char *to, size_t size, int flag, size_t room, const char *pattern, ...);
int __sprintf_chk(char *to, int flag, size_t room, const char *pattern, ...);
int __fprintf_chk(FILE *stream, int flag, const char *pattern, ...);
int __printf_chk(int flag, const char *pattern, ...);
