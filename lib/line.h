/* Frames records as the printable lines of a log (docs/log-format.md, "Lines"):
 *
 *     @nmi1:5f3a9c01:2a=UwAAAAAB...#0c1de5a7
 *     marker boot    sequence, then the payload between two signs, then a CRC-32 */
#pragma once

#include "lib/base.h"

#define LINE_MARKER      "@nmi"
#define LOG_VERSION      1
#define LINE_MAX_PAYLOAD 120 /* bytes, before they are encoded */
#define LINE_MAX_LENGTH  208 /* characters, with the newline */

enum line_sign {
    LINE_FIRST = '=', /* base64 that begins a record */
    LINE_NEXT = '&',  /* base64 that continues one */
    LINE_TEXT = ':',  /* a whole record, percent-encoded so that people can read it */
    LINE_MORE = '~',  /* the record goes on in the next line */
    LINE_LAST = '#',  /* the record ends here */
};

struct line_writer {
    uint32_t boot;
    uint64_t sequence;
    /* Takes one whole line, newline included. */
    void (*emit)(void *sink, const char *line, size_t length);
    void *sink;
};

/* Sends one record, type byte first, in as many lines as it takes. */
void line_send_record(struct line_writer *w, struct bytes record);

/* Sends any bytes as records of a text `type`, one line each. */
void line_send_text(struct line_writer *w, uint8_t type, struct bytes text);

/* The CRC-32 of zlib and Ethernet. The first call must not race with another. */
uint32_t line_crc(const void *data, size_t size);
