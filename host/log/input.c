#include "host/log/input.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "host/util/scratch.h"

#define BLOCK_SIZE       (128 * KIB)
#define TAR_MAGIC        "ustar"
#define TAR_MAGIC_OFFSET 257

struct source {
    gzFile file;
    size_t filled; /* bytes of `block` that have been read ahead */
    uint8_t block[BLOCK_SIZE];
};

bool log_error(GError **error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(G_FILE_ERROR, 0, format, arguments));
    va_end(arguments);
    return false;
}

/* Returns how much of `s->block` is new; 0 at the end, or after an error. */
static size_t next_block(struct source *s)
{
    const size_t ahead = s->filled;

    s->filled = 0;
    return ahead ?: gzfread(s->block, 1, sizeof s->block, s->file);
}

/* A log is ASCII, so UTF-16 of either byte order needs no converter: its NULs go, and its other
 * characters turn into console text. The line reader would drop them too, but more slowly. */
static size_t drop_nuls(uint8_t *text, size_t size)
{
    uint8_t *kept = memchr(text, 0, size);

    for (const uint8_t *at = kept; kept && at < text + size; at++)
        if (*at)
            *kept++ = *at;
    return kept ? (size_t)(kept - text) : size;
}

/* Nothing but NULs for this long is no log, and may never end. */
static bool feed(struct input *in, uint8_t *text, size_t size, uint64_t *nuls)
{
    const size_t kept = drop_nuls(text, size);

    in->size += size;
    *nuls = kept ? 0 : *nuls + size;
    return in->feed(in->sink, text, kept) && *nuls < GIB / 4;
}

/* Only plain names are unpacked, so that an archive cannot write anywhere else. */
static bool unpack(struct input *in, struct archive *tar, const char *name, GError **error)
{
    if (!g_regex_match_simple("^[0-9a-f]+(\\.debug)?\\z", name, 0, 0))
        return true;
    if (!in->unpacked) {
        if (!(in->unpacked = g_dir_make_tmp("nmiprof-XXXXXX", error)))
            return false;
        remove_at_exit(in->unpacked);
    }

    g_autofree char *path = g_build_filename(in->unpacked, name, NULL);

    remove_at_exit(path);

    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    if (fd < 0)
        return log_error(error, "cannot unpack %s: %s", path, g_strerror(errno));

    const bool whole = archive_read_data_into_fd(tar, fd) == ARCHIVE_OK;

    close(fd);
    return whole || log_error(error, "cannot unpack %s from the archive: %s", name,
                              archive_error_string(tar) ?: "it is damaged");
}

static la_ssize_t read_for_tar(G_GNUC_UNUSED struct archive *tar, void *source, const void **block)
{
    *block = ((struct source *)source)->block;
    return (la_ssize_t)next_block(source);
}

static bool read_archive(struct input *in, struct source *s, GError **error)
{
    struct archive *tar = archive_read_new();
    uint8_t text[BLOCK_SIZE];
    struct archive_entry *entry;
    bool going = true;
    int status;

    archive_read_support_format_tar(tar);
    archive_read_open(tar, s, NULL, read_for_tar, NULL);
    while ((status = archive_read_next_header(tar, &entry)) == ARCHIVE_OK) {
        const char *name = archive_entry_pathname(entry) ?: "";
        uint64_t nuls = 0;

        if (g_str_has_prefix(name, ARCHIVE_BINARIES)) {
            if (!(going = unpack(in, tar, name + strlen(ARCHIVE_BINARIES), error)))
                break;
            continue;
        }
        for (la_ssize_t size; (size = archive_read_data(tar, text, BLOCK_SIZE)) > 0;)
            if (!feed(in, text, (size_t)size, &nuls))
                break;
    }
    in->truncated = status != ARCHIVE_EOF;
    archive_read_free(tar);
    return going;
}

/* Files that are easily taken for logs. */
static const char *foreign_kind(const struct source *s)
{
    static const char *const kinds[][2] = {
        {"PK\3\4", "a zip file; unpack it first"},
        {"\3757zXZ", "compressed with xz; pipe it through xzcat to -i -"},
        {"\x28\xb5\x2f\xfd", "compressed with zstd; pipe it through zstdcat to -i -"},
        {"BZh9", "compressed with bzip2; pipe it through bzcat to -i -"},
        {"PERFILE2", "a perf.data, which only perf reads"},
        {"\177ELF", "a program; 'nmiprof record' makes a log of one"},
    };

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (s->filled >= strlen(kinds[i][0]) && !memcmp(s->block, kinds[i][0], strlen(kinds[i][0])))
            return kinds[i][1];
    return NULL;
}

static bool read_source(struct input *in, struct source *s, GError **error)
{
    uint64_t nuls = 0;

    s->filled = next_block(s);
    in->foreign = foreign_kind(s);
    if (s->filled > TAR_MAGIC_OFFSET + sizeof TAR_MAGIC && memchr(s->block, 0, 100) &&
        !memcmp(s->block + TAR_MAGIC_OFFSET, TAR_MAGIC, strlen(TAR_MAGIC)))
        return read_archive(in, s, error);
    for (size_t size; (size = next_block(s)) && feed(in, s->block, size, &nuls);)
        continue;
    return true;
}

bool input_read(struct input *in, const char *path, GError **error)
{
    const int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    struct source source = {0}, *s = &source;
    struct stat status;
    int problem;

    if (fd < 0 || fstat(fd, &status) || !(s->file = gzdopen(fd, "r")))
        return log_error(error, "cannot read %s: %s", path, g_strerror(errno));
    in->modified = S_ISREG(status.st_mode) ? status.st_mtime : 0;

    bool good = read_source(in, s, error);
    const int cause = errno;

    gzerror(s->file, &problem);
    gzclose(s->file);
    /* A terminal whose other end has gone reports EIO, which is then just the end. */
    if (good && problem == Z_ERRNO && !(S_ISCHR(status.st_mode) && cause == EIO))
        good = log_error(error, "cannot read %s: %s", path, g_strerror(cause));
    in->truncated |= problem != Z_OK && problem != Z_ERRNO;
    return good;
}
