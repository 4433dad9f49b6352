#include "host/pack/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "host/util/error.h"

#define UNASKED_LIMIT (256 * MIB) /* `yes | nmiprof record -- head` */
#define LIMIT         (3 * GIB)
#define PATIENCE      5 /* seconds, after which the user is told what we wait for */
#define TICK_MS       100

#define NULL_DEVICE makedev(1, 3)

static GBytes *read_up_to(int fd, const char *name, size_t limit, double timeout)
{
    g_autoptr(GTimer) timer = g_timer_new();
    GByteArray *content = g_byte_array_new();
    uint8_t block[64 * KIB];

    for (bool told = false; content->len < limit;) {
        const double waited = g_timer_elapsed(timer, NULL);

        if (timeout && waited > timeout)
            die_with(STATUS_TIMEOUT, "%s has not ended within the timeout of %g s", name, timeout);
        if (!told && (told = isatty(fd) || waited > PATIENCE))
            note("reading %s to its end%s", name, isatty(fd) ? ", which is Ctrl-D" : "");
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, TICK_MS) <= 0)
            continue;

        const ssize_t size = read(fd, block, sizeof block);

        if (size == 0)
            break;
        if (size > 0)
            g_byte_array_append(content, block, (guint)size);
        else if (errno != EINTR && errno != EAGAIN)
            die("cannot read %s: %s", name, g_strerror(errno));
    }
    return g_byte_array_free_to_bytes(content);
}

static uint32_t pack_whole(struct pack *pack, int fd, const char *name)
{
    struct stat status;

    if (fstat(fd, &status))
        die("cannot read %s: %s", name, g_strerror(errno));

    const uint32_t index = pack_input(pack, &status);
    GBytes *content = read_up_to(fd, name, LIMIT, 0);

    if (g_bytes_get_size(content) >= LIMIT)
        die("%s is larger than the 3 GiB that a loader can place", name);
    pack_fill_input(pack, index, content, false);
    return index;
}

static uint32_t pack_own(struct pack *pack)
{
    const int flags = fcntl(STDIN_FILENO, F_GETFL);
    struct stat status;

    if (flags < 0 || (flags & O_ACCMODE) == O_WRONLY || fstat(STDIN_FILENO, &status) ||
        S_ISDIR(status.st_mode) || (S_ISCHR(status.st_mode) && status.st_rdev == NULL_DEVICE))
        return INITRD_NONE;
    if (!S_ISREG(status.st_mode))
        return pack_input(pack, &status);

    /* A file is left where it was, as by a program that does not read it. */
    const off_t position = lseek(STDIN_FILENO, 0, SEEK_CUR);
    const uint32_t index = pack_whole(pack, STDIN_FILENO, "standard input");

    lseek(STDIN_FILENO, position, SEEK_SET);
    return index;
}

uint32_t pack_standard_input(struct pack *pack, const char *path)
{
    if (!path)
        return pack_own(pack);
    if (strcmp(path, "-") == 0)
        return pack_whole(pack, STDIN_FILENO, "standard input");

    const int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        die("--stdin: cannot open %s: %s", path, g_strerror(errno));

    const uint32_t index = pack_whole(pack, fd, path);

    close(fd);
    return index;
}

void pack_piped_input(struct pack *pack, uint32_t index, double timeout)
{
    GBytes *content = read_up_to(STDIN_FILENO, "standard input", UNASKED_LIMIT, timeout);

    pack_fill_input(pack, index, content, g_bytes_get_size(content) >= UNASKED_LIMIT);
}
