#include "host/log/lines.h"

#include <string.h>
#include <zlib.h>

#define MARKER_SIZE (sizeof LINE_MARKER - 1)
#define ESC         '\033'

struct cursor {
    const char *at, *end;
};

static bool take_char(struct cursor *c, char wanted)
{
    if (c->at == c->end || *c->at != wanted)
        return false;
    c->at++;
    return true;
}

static bool take_number(struct cursor *c, int base, int min_digits, int max_digits, uint64_t *value)
{
    int digits = 0;

    for (*value = 0; digits < max_digits && c->at < c->end; digits++, c->at++) {
        const int digit = g_ascii_xdigit_value(*c->at);

        if (digit < 0 || digit >= base)
            break;
        *value = *value * (uint64_t)base + (uint64_t)digit;
    }
    return digits >= min_digits;
}

static bool decode_text(struct cursor c, struct line *line)
{
    for (line->size = 0; c.at < c.end;) {
        uint64_t byte = (uint8_t)*c.at++;

        if (byte == '%' && !take_number(&c, 16, 2, 2, &byte))
            return false;
        line->payload[line->size++] = (uint8_t)byte;
    }
    return true;
}

static void decode_base64(struct cursor c, struct line *line)
{
    const size_t length = (size_t)(c.end - c.at);
    int state = 0;
    unsigned saved = 0;

    line->size = g_base64_decode_step(c.at, length, line->payload, &state, &saved);
    line->size += g_base64_decode_step("==", length % 4 > 1 ? 4 - length % 4 : 0,
                                       line->payload + line->size, &state, &saved);
}

/* Parses the version 1 line at the start of `c`. Anything may follow it. */
static bool parse(struct cursor c, struct line *line)
{
    const char *start = c.at;
    uint64_t version, boot, crc;

    c.end = c.at + min_u64((size_t)(c.end - c.at), LINE_MAX_LENGTH);
    c.at += MARKER_SIZE;
    if (!take_number(&c, 10, 1, 4, &version) || version != LOG_VERSION || !take_char(&c, ':') ||
        !take_number(&c, 16, 8, 8, &boot) || !take_char(&c, ':') ||
        !take_number(&c, 16, 1, 12, &line->sequence))
        return false;

    const bool text = take_char(&c, LINE_TEXT);

    line->first = text || take_char(&c, LINE_FIRST);
    if (!line->first && !take_char(&c, LINE_NEXT))
        return false;

    const size_t rest = (size_t)(c.end - c.at);
    const struct cursor payload = {c.at,
                                   memchr(c.at, LINE_MORE, rest) ?: memchr(c.at, LINE_LAST, rest)};

    if (!payload.end)
        return false;
    line->last = *payload.end == LINE_LAST;
    c.at = payload.end + 1;
    line->boot = (uint32_t)boot;
    line->crc = (uint32_t)crc32_z(0, (const Bytef *)start, (size_t)(c.at - start));
    if (!take_number(&c, 16, 8, 8, &crc) || crc != line->crc)
        return false;
    if (text)
        return decode_text(payload, line);
    decode_base64(payload, line);
    return true;
}

static bool try_line(struct line_reader *r, struct cursor c, uint64_t number)
{
    struct line line;

    if (!parse(c, &line))
        return false;
    line.number = number;
    line.wrapped = number != r->number;
    line.broken = r->broken;
    line.broken_number = r->broken_number;
    r->broken = 0;
    r->deliver(r->sink, &line);
    return true;
}

static void give_up_piece(struct line_reader *r)
{
    if (r->piece->len && !r->broken++)
        r->broken_number = r->piece_number;
    g_string_truncate(r->piece, 0);
}

/* A terminal may pad or indent the pieces of a line. Only a text record has blanks of its own. */
static void drop_padding(GString *piece)
{
    const char *head = piece->str + MARKER_SIZE;
    const char sign = head[strspn(head, "0123456789abcdef:")];

    if (sign == LINE_FIRST || sign == LINE_NEXT)
        g_string_replace(piece, " ", "", 0);
}

/* Adds text to a line that may have been wrapped. Only its checksum can say that it was. */
static void extend_piece(struct line_reader *r, struct cursor c)
{
    GString *piece = r->piece;

    g_string_append_len(piece, c.at, MIN(c.end - c.at, LINE_MAX_LENGTH));
    drop_padding(piece);
    if (try_line(r, (struct cursor){piece->str, piece->str + piece->len}, r->piece_number))
        g_string_truncate(piece, 0);
    else if (piece->len >= LINE_MAX_LENGTH)
        give_up_piece(r);
}

/* `c` runs from a marker to the next one, or to the end of the line. */
static void take_marked(struct line_reader *r, struct cursor c)
{
    struct cursor head = {c.at + MARKER_SIZE, c.end};
    uint64_t version;

    give_up_piece(r);
    if (try_line(r, c, r->number) || !take_number(&head, 10, 1, 4, &version) ||
        !take_char(&head, ':'))
        return;
    if (version > LOG_VERSION) {
        r->newer_version = (unsigned)version;
        r->newer_lines++;
    } else {
        r->piece_number = r->number;
        extend_piece(r, c);
    }
}

/* `c` follows an ESC. A colour code is "[", parameters and a letter; but `tput sgr0` also sends
 * "(B", which like any other sequence of ECMA-35 is intermediate bytes and a final one. */
static void skip_escape(struct cursor *c)
{
    const char highest = take_char(c, '[') ? '?' : '/';

    while (c->at < c->end && *c->at >= ' ' && *c->at <= highest)
        c->at++;
    c->at += c->at < c->end && *c->at != LINE_MARKER[0] && *c->at != ESC;
}

/* Leaves out NULs, flow control and colour codes, wherever they stand. */
static struct cursor without_controls(GString *clean, struct cursor c)
{
    g_string_truncate(clean, 0);
    while (c.at < c.end) {
        const char next = *c.at++;

        if (next == ESC)
            skip_escape(&c);
        else if ((uint8_t)next >= ' ')
            g_string_append_c(clean, next);
    }
    return (struct cursor){clean->str, clean->str + clean->len};
}

static const char *find_marker(const char *at, const char *end)
{
    /* Its first character is rare, and finding that is quicker than memmem(). */
    for (; (at = memchr(at, LINE_MARKER[0], (size_t)(end - at))); at++)
        if ((size_t)(end - at) >= MARKER_SIZE && memcmp(at, LINE_MARKER, MARKER_SIZE) == 0)
            return at;
    return end;
}

static void take_line(struct line_reader *r, struct cursor c)
{
    const char *marker = find_marker(c.at, c.end);

    /* Nearly every line: one marker, and nothing wrong. */
    if (marker < c.end && !r->piece->len && find_marker(marker + 1, c.end) == c.end &&
        try_line(r, (struct cursor){marker, c.end}, r->number))
        return;
    c = without_controls(r->clean, c);
    marker = find_marker(c.at, c.end);
    if (r->piece->len)
        extend_piece(r, (struct cursor){c.at, marker});
    while (marker < c.end) {
        const char *next = find_marker(marker + 1, c.end);

        take_marked(r, (struct cursor){marker, next});
        marker = next;
    }
}

static void take_partial(struct line_reader *r)
{
    take_line(r, (struct cursor){r->partial->str, r->partial->str + r->partial->len});
    g_string_truncate(r->partial, 0);
}

void lines_init(struct line_reader *r, void (*deliver)(void *, const struct line *), void *sink)
{
    *r = (struct line_reader){.deliver = deliver, .sink = sink, .number = 1};
    r->partial = g_string_new(NULL);
    r->clean = g_string_new(NULL);
    r->piece = g_string_new(NULL);
}

void lines_feed(struct line_reader *r, const void *data, size_t size)
{
    const char *at = data, *end = at + size, *newline = NULL;

    while (at < end) {
        if (!newline || newline < at)
            newline = memchr(at, '\n', (size_t)(end - at)) ?: end;

        /* A carriage return ends a line too, but only newlines are numbered. */
        const char *stop = memchr(at, '\r', (size_t)(newline - at)) ?: newline;

        if (r->partial->len + (size_t)(stop - at) > CONSOLE_LINE_LIMIT) {
            r->too_long = r->number;
            g_string_truncate(r->partial, 0);
        } else if (stop == end || r->partial->len) {
            g_string_append_len(r->partial, at, stop - at);
        } else {
            take_line(r, (struct cursor){at, stop});
        }
        if (stop == end)
            return;
        if (r->partial->len)
            take_partial(r);
        r->number += stop == newline;
        at = stop + 1;
    }
}

void lines_finish(struct line_reader *r)
{
    take_partial(r);
    give_up_piece(r);
    g_string_free(r->partial, true);
    g_string_free(r->clean, true);
    g_string_free(r->piece, true);
}
