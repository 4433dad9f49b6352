#include "host/pack/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "host/util/error.h"

/* A pipe that nobody asked us to read may stay open and silent, or never end. */
#define FIRST_WAIT_MS 200
#define LATER_WAIT_MS 5000
#define UNASKED_LIMIT (256 * MIB)
#define LIMIT         (3 * GIB)

#define NULL_DEVICE makedev(1, 3)

/* Returns whether it came to the end. */
static bool read_all(int fd, const char *name, bool patient, GByteArray *content)
{
    uint8_t block[64 * KIB];

    while (content->len < (patient ? LIMIT : UNASKED_LIMIT)) {
        const int wait = patient ? -1 : content->len ? LATER_WAIT_MS : FIRST_WAIT_MS;

        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, wait) == 0)
            return false;

        const ssize_t size = read(fd, block, sizeof block);

        if (size == 0)
            return true;
        if (size > 0)
            g_byte_array_append(content, block, (guint)size);
        else if (errno != EINTR && errno != EAGAIN)
            die("cannot read %s: %s", name, g_strerror(errno));
    }
    if (patient)
        die("%s is larger than the 3 GiB that a loader can place", name);
    return false;
}

static uint32_t pack_from(struct pack *pack, int fd, const char *name, bool patient)
{
    GByteArray *content = g_byte_array_new();
    const bool whole = read_all(fd, name, patient, content);

    return pack_input(pack, g_byte_array_free_to_bytes(content), !whole);
}

static uint32_t pack_own(struct pack *pack)
{
    const int flags = fcntl(STDIN_FILENO, F_GETFL);
    struct stat status;

    if (isatty(STDIN_FILENO))
        return pack_input(pack, g_bytes_new(NULL, 0), true);
    if (flags < 0 || (flags & O_ACCMODE) == O_WRONLY || fstat(STDIN_FILENO, &status) ||
        S_ISDIR(status.st_mode) || (S_ISCHR(status.st_mode) && status.st_rdev == NULL_DEVICE))
        return INITRD_NONE;

    /* A file is left where it was, as by a program that does not read it. */
    const off_t position = lseek(STDIN_FILENO, 0, SEEK_CUR);
    const uint32_t index = pack_from(pack, STDIN_FILENO, "standard input", S_ISREG(status.st_mode));

    if (position >= 0)
        lseek(STDIN_FILENO, position, SEEK_SET);
    return index;
}

uint32_t pack_standard_input(struct pack *pack, const char *path)
{
    if (!path)
        return pack_own(pack);
    if (strcmp(path, "-") == 0)
        return pack_from(pack, STDIN_FILENO, "standard input", true);

    const int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        die("--stdin: cannot open %s: %s", path, g_strerror(errno));

    const uint32_t index = pack_from(pack, fd, path, true);

    close(fd);
    return index;
}
