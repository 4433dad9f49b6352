/* An output file that is written whole or not at all.
 *
 * The bytes go to a temporary file beside it, which takes its name on success, and which exit()
 * and fatal signals remove. "-" is stdout; a device or a pipe is written in place. */
#pragma once

#include <stdio.h>

#include "lib/base.h"

struct outfile {
    FILE *stream;
    char *path;
    char *temporary; /* the name to give a program that is to write the file; NULL if in place */
};

/* Both die() on failure. Only one can be open at a time. */
struct outfile *outfile_open(const char *path);
void outfile_commit(struct outfile *out);

/* Dies if `output` names the same file as `input`. Either may be "-". */
void refuse_to_overwrite(const char *output, const char *input);

/* write() to the end. Returns false, with errno set, if that fails. */
bool write_all(int fd, const void *data, size_t size);
