/* Reads a log's bytes from a file or stdin, and undoes what was done to it on the way: gzip,
 * UTF-16, or packing by `nmiprof archive`. */
#pragma once

#include <glib.h>
#include <time.h>

#include "lib/base.h"

#define ARCHIVE_LOG      "nmiprof.log" /* an archive's first member */
#define ARCHIVE_BINARIES "binaries/"

struct input {
    /* Takes the text piece by piece. Returns false to stop early. */
    bool (*feed)(void *sink, const void *data, size_t size);
    void *sink;

    uint64_t size;       /* of the text */
    time_t modified;     /* of a regular file, else 0 */
    bool truncated;      /* the compressed stream ended too soon, or is damaged */
    const char *foreign; /* what it seems to be, if that is no log; or NULL */
    char *unpacked;      /* a folder with an archive's binaries until exit, or NULL; g_free() it */
};

/* `path` may be "-". */
bool input_read(struct input *in, const char *path, GError **error);

/* Sets `error` to a line for the user, and returns false. */
bool log_error(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
