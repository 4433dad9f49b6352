#include "host/util/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/util/error.h"

static char *volatile unfinished;

static void remove_unfinished(void)
{
    if (unfinished)
        unlink(unfinished);
}

static void on_fatal_signal(int number)
{
    remove_unfinished();
    raise(number);
}

/* Signals that the caller handles or ignores are left to it. */
static void arrange_cleanup(void)
{
    static const int fatal[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE, SIGXFSZ};
    const struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = (int)SA_RESETHAND};
    struct sigaction old;

    atexit(remove_unfinished);
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if (!sigaction(fatal[i], NULL, &old) && old.sa_handler == SIG_DFL)
            sigaction(fatal[i], &action, NULL);
}

/* `old` describes the file that is to be replaced, or is NULL. */
static FILE *open_temporary(struct outfile *out, const struct stat *old)
{
    g_autofree char *folder = g_path_get_dirname(out->path);

    if (old && access(out->path, W_OK))
        return NULL;
    arrange_cleanup();
    out->temporary = g_build_filename(folder, ".nmiprof-XXXXXX", NULL);

    const int fd = g_mkstemp_full(out->temporary, O_RDWR | O_CLOEXEC, 0666);

    if (fd < 0)
        return NULL;
    unfinished = out->temporary;
    if (old)
        fchmod(fd, old->st_mode & 0777);
    return fdopen(fd, "w");
}

struct outfile *outfile_open(const char *path)
{
    struct outfile *out = g_new0(struct outfile, 1);
    struct stat old;
    const bool exists = !stat(path, &old);

    if (!strcmp(path, "-")) {
        out->path = g_strdup("standard output");
        out->stream = stdout;
    } else if (exists && !S_ISREG(old.st_mode)) {
        out->path = g_strdup(path);
        out->stream = fopen(path, "we");
    } else {
        out->path = realpath(path, NULL) ?: g_strdup(path); /* a symbolic link stays one */
        out->stream = open_temporary(out, exists ? &old : NULL);
    }
    if (!out->stream)
        die("cannot write %s: %s", path, g_strerror(errno));
    return out;
}

void outfile_commit(struct outfile *out)
{
    if (fflush(out->stream) || ferror(out->stream) ||
        (out->stream != stdout && fclose(out->stream)) ||
        (out->temporary && rename(out->temporary, out->path)))
        die("cannot write %s: %s", out->path, g_strerror(errno));
    unfinished = NULL;
    g_free(out->temporary);
    g_free(out->path);
    g_free(out);
}

static bool is_regular_file(const char *path, int standard_fd, struct stat *s)
{
    return !(strcmp(path, "-") ? stat(path, s) : fstat(standard_fd, s)) && S_ISREG(s->st_mode);
}

void refuse_to_overwrite(const char *output, const char *input)
{
    struct stat out, in;

    if (is_regular_file(output, STDOUT_FILENO, &out) && is_regular_file(input, STDIN_FILENO, &in) &&
        out.st_dev == in.st_dev && out.st_ino == in.st_ino)
        die("%s is both an input and the output; choose another name with -o", output);
}

bool write_all(int fd, const void *data, size_t size)
{
    for (const char *at = data, *end = at + size; at < end;) {
        const ssize_t written = write(fd, at, (size_t)(end - at));

        if (written >= 0)
            at += written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}
