#include "lib/wire.h"

struct wire wire_writer(uint8_t *buffer, size_t capacity)
{
    return (struct wire){.at = buffer, .end = buffer + capacity};
}

struct wire wire_reader(struct bytes body)
{
    uint8_t *start = (uint8_t *)body.data; /* never written through */

    return (struct wire){
        .at = start, .end = body.size ? start + body.size : start, .reading = true};
}

uint64_t wire_take_long(struct wire *w)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64 && w->at < w->end; shift += 7) {
        const uint8_t byte = *w->at++;

        if (shift == 63 && byte > 1)
            break;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    w->failed = true;
    return 0;
}

static void put(struct wire *w, const uint8_t *data, size_t size)
{
    if (size > (size_t)(w->end - w->at)) {
        w->failed = true;
    } else if (size) {
        __builtin_memcpy(w->at, data, size);
        w->at += size;
    }
}

void wire_u64(struct wire *w, uint64_t *value)
{
    uint8_t encoded[VARINT_MAX];

    if (w->reading)
        *value = w->at < w->end ? wire_take(w) : 0;
    else
        put(w, encoded, (size_t)(varint_put(encoded, *value) - encoded));
}

void wire_u32(struct wire *w, uint32_t *value)
{
    uint64_t wide = w->reading ? 0 : *value;

    wire_u64(w, &wide);
    w->failed |= wide > UINT32_MAX;
    *value = (uint32_t)wide;
}

void wire_bytes(struct wire *w, struct bytes *value)
{
    uint64_t size = w->reading ? 0 : value->size;

    wire_u64(w, &size);
    if (!w->reading) {
        put(w, value->data, size);
        return;
    }
    if (size > (size_t)(w->end - w->at)) {
        w->failed = true;
        size = 0;
    }
    *value = (struct bytes){w->at, size};
    if (size)
        w->at += size;
}
