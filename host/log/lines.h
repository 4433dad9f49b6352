/* Finds the lines of lib/line.h in console text, and checks them. Any bytes may be fed. */
#pragma once

#include <glib.h>

#include "lib/line.h"

#define CONSOLE_LINE_LIMIT (16 * MIB)

struct line {
    uint64_t number; /* in the file, from 1 */
    uint64_t sequence;
    uint32_t boot, crc;
    bool first, last; /* of its record */
    bool wrapped;     /* it was found in pieces, and put together again */
    /* Marked lines that failed their check since the previous good one, and the first of them. */
    uint64_t broken, broken_number;
    size_t size;
    uint8_t payload[LINE_MAX_LENGTH];
};

struct line_reader {
    void (*deliver)(void *sink, const struct line *line);
    void *sink;

    uint64_t number;                /* of the line being read */
    uint64_t broken, broken_number; /* as in struct line, not yet delivered */
    uint64_t newer_lines;           /* those of a later format version, */
    unsigned newer_version;         /* which is this one */
    uint64_t too_long; /* a line that passed CONSOLE_LINE_LIMIT and was left out, or 0 */

    GString *partial;      /* a line whose end has not come yet */
    GString *clean;        /* a line without its control codes */
    GString *piece;        /* a marked line that may go on in the next, */
    uint64_t piece_number; /* which began here */
};

void lines_init(struct line_reader *r, void (*deliver)(void *, const struct line *), void *sink);
void lines_feed(struct line_reader *r, const void *data, size_t size);

/* Takes what is left as the last line, and frees the buffers. The counts stay readable. */
void lines_finish(struct line_reader *r);
