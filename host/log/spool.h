/* Bytes put aside to be read again: in memory while they are few, then in a nameless file. This
 * is what lets a reader make two passes over a pipe in constant memory. */
#pragma once

#include <glib.h>

#include "lib/base.h"

struct spool {
    GByteArray *tail; /* what follows the part in the file */
    uint64_t flushed;
    int fd;
    int error; /* the errno of the first failure, after which nothing more is kept */
};

void spool_init(struct spool *s);
void spool_clear(struct spool *s);

/* Returns the offset at which the bytes can be read. */
uint64_t spool_append(struct spool *s, struct bytes data);

static inline uint64_t spool_size(const struct spool *s)
{
    return s->flushed + s->tail->len;
}

/* Dies if the file cannot be read. */
void spool_read(const struct spool *s, uint64_t offset, void *data, size_t size);
