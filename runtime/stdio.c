/* The output half of <stdio.h>. Each call is one write, so CPUs do not mix within it. */
#include <errno.h>
#include <unistd.h>

#include "runtime/decimal.h"
#include "runtime/kernel.h"

/* glibc's inline putc_unlocked() finds these full, and calls __overflow(). */
FILE *stdin = &(FILE){0}, *stdout = &(FILE){0}, *stderr = &(FILE){0};

struct stream_formatter {
    struct formatter formatter;
    FILE *stream;
    size_t used;
    char buffer[512];
};

size_t fwrite(const void *restrict data, size_t size, size_t count, FILE *restrict stream)
{
    runtime_write(stream == stderr, data, size * count);
    return count;
}

ssize_t write(int descriptor, const void *data, size_t size)
{
    if (descriptor != STDOUT_FILENO && descriptor != STDERR_FILENO) {
        errno = ENOSYS;
        return -1;
    }
    runtime_write(descriptor == STDERR_FILENO, data, size);
    return (ssize_t)size;
}

static void write_stream(struct formatter *f, const char *text, size_t size)
{
    struct stream_formatter *s = (struct stream_formatter *)f;

    for (size_t i = 0; i < size; i++) {
        if (s->used == sizeof s->buffer) {
            fwrite(s->buffer, 1, s->used, s->stream);
            s->used = 0;
        }
        s->buffer[s->used++] = text[i];
    }
}

int vfprintf(FILE *restrict stream, const char *restrict pattern, va_list arguments)
{
    struct stream_formatter s;

    s.formatter = (struct formatter){.write = write_stream, .floating = format_floating};
    s.stream = stream;
    s.used = 0;
    format(&s.formatter, pattern, arguments);
    fwrite(s.buffer, 1, s.used, stream);
    return (int)s.formatter.count;
}

int vprintf(const char *restrict pattern, va_list arguments)
{
    return vfprintf(stdout, pattern, arguments);
}

int vsnprintf(char *restrict buffer, size_t capacity, const char *restrict pattern,
              va_list arguments)
{
    struct string_formatter s = string_formatter(buffer, capacity);

    s.formatter.floating = format_floating;
    format(&s.formatter, pattern, arguments);
    return (int)s.formatter.count;
}

int vsprintf(char *restrict buffer, const char *restrict pattern, va_list arguments)
{
    return vsnprintf(buffer, INT32_MAX, pattern, arguments);
}

int fputs(const char *restrict text, FILE *restrict stream)
{
    return (int)fwrite(text, 1, strlen(text), stream);
}

int puts(const char *text)
{
    return printf("%s\n", text);
}

int fputc(int c, FILE *stream)
{
    fwrite(&(char){(char)c}, 1, 1, stream);
    return (uint8_t)c;
}

int putc(int c, FILE *stream) __attribute__((alias("fputc")));

int putchar(int c)
{
    return fputc(c, stdout);
}

int __overflow(FILE *stream, int c)
{
    return fputc(c, stream);
}

void perror(const char *text)
{
    fprintf(stderr, "%s%s%s\n", text ? text : "", text && *text ? ": " : "", strerror(errno));
}

/* Nothing is kept back here, and no write fails. */
int fflush(FILE *stream)
{
    (void)stream;
    return 0;
}

int ferror(FILE *stream) __attribute__((alias("fflush")));
int fclose(FILE *stream) __attribute__((alias("fflush")));

int setvbuf(FILE *restrict stream, char *restrict buffer, int mode, size_t size)
{
    (void)stream, (void)buffer, (void)mode, (void)size;
    return 0;
}

void setbuf(FILE *restrict stream, char *restrict buffer)
{
    (void)stream, (void)buffer;
}

void clearerr(FILE *stream)
{
    (void)stream;
}

void flockfile(FILE *stream) __attribute__((alias("clearerr")));
void funlockfile(FILE *stream) __attribute__((alias("clearerr")));

int fileno(FILE *stream)
{
    return stream == stdin ? STDIN_FILENO : stream == stdout ? STDOUT_FILENO : STDERR_FILENO;
}
