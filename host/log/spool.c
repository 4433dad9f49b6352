#include "host/log/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "host/util/error.h"
#include "host/util/outfile.h"

#define MEMORY_LIMIT (3 * MIB)

void spool_init(struct spool *s)
{
    *s = (struct spool){.tail = g_byte_array_new(), .fd = -1};
}

void spool_clear(struct spool *s)
{
    g_byte_array_unref(s->tail);
    if (s->fd >= 0)
        close(s->fd);
}

static void flush(struct spool *s)
{
    if (s->fd < 0) {
        g_autofree char *path = g_build_filename(g_get_tmp_dir(), "nmiprof-XXXXXX", NULL);

        s->fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
        if (s->fd >= 0)
            unlink(path);
    }
    if (s->fd < 0 || !write_all(s->fd, s->tail->data, s->tail->len))
        s->error = errno;
    s->flushed += s->tail->len;
    g_byte_array_set_size(s->tail, 0);
}

uint64_t spool_append(struct spool *s, struct bytes data)
{
    const uint64_t offset = s->flushed + s->tail->len;

    if (!s->error)
        g_byte_array_append(s->tail, data.data, (guint)data.size);
    if (s->tail->len > MEMORY_LIMIT)
        flush(s);
    return offset;
}

void spool_read(const struct spool *s, uint64_t offset, void *data, size_t size)
{
    if (offset >= s->flushed)
        memcpy(data, s->tail->data + (offset - s->flushed), size);
    else if (pread(s->fd, data, size, (off_t)offset) != (ssize_t)size)
        die("cannot read a temporary file back: %s", g_strerror(errno));
}
