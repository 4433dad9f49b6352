/* A cursor over a record's bytes: LEB128 numbers and counted strings.
 *
 * One cursor either reads or writes, and the wire_u64() family does whichever that is, so a
 * single function describes a record's layout for both the kernel and the host. */
#pragma once

#include "lib/base.h"

#define VARINT_MAX 10 /* bytes */

struct wire {
    uint8_t *at, *end;
    bool reading;
    bool failed; /* no room left, or a malformed field; it stays set */
};

struct wire wire_writer(uint8_t *buffer, size_t capacity);
struct wire wire_reader(struct bytes body);

/* Fields. One that lies wholly past the end of a record reads as zero or empty, which is how a
 * later release can append fields. Strings that are read point into the record. */
void wire_u64(struct wire *w, uint64_t *value);
void wire_u32(struct wire *w, uint32_t *value);
void wire_bytes(struct wire *w, struct bytes *value);

uint64_t wire_take_long(struct wire *w);

/* Most numbers take one byte or two. These three may read both. */
static inline bool varint_is_short(const uint8_t *at)
{
    return (at[0] & at[1]) < 0x80;
}

static inline size_t varint_short_size(const uint8_t *at)
{
    return 1u + (at[0] >> 7);
}

static inline uint32_t varint_short(const uint8_t *at)
{
    return at[0] < 0x80 ? at[0] : (at[0] & 0x7fu) | (uint32_t)at[1] << 7;
}

/* Reads a number that must be there. */
static inline uint64_t wire_take(struct wire *w)
{
    const uint8_t *at = w->at;

    if (w->end - at < 2 || !varint_is_short(at))
        return wire_take_long(w);
    w->at += varint_short_size(at);
    return varint_short(at);
}

/* Writes at most VARINT_MAX bytes, unchecked, and returns their end. */
static inline uint8_t *varint_put(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}
