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
    const uint64_t offset = spool_size(s);

    if (!s->error)
        g_byte_array_append(s->tail, data.data, (guint)data.size);
    if (s->tail->len > MEMORY_LIMIT)
        flush(s);
    return offset;
}

void spool_read(const struct spool *s, uint64_t offset, void *data, size_t size)
{
    const size_t from_file = min_u64(size, s->flushed - min_u64(offset, s->flushed));

    if (from_file && pread(s->fd, data, from_file, (off_t)offset) != (ssize_t)from_file)
        die("cannot read a temporary file back: %s", g_strerror(errno));
    if (from_file < size)
        memcpy((uint8_t *)data + from_file, s->tail->data + (offset + from_file - s->flushed),
               size - from_file);
}
