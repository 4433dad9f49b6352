#include "lib/line.h"

#define TEXT_MAX_LENGTH (LINE_MAX_PAYLOAD / 3 * 4)
#define CRC_POLYNOMIAL  0xedb88320u

static const char hex_digits[] = "0123456789abcdef";

uint32_t line_crc(const void *data, size_t size)
{
    static uint32_t table[256];
    const uint8_t *at = data;
    uint32_t crc = UINT32_MAX;

    for (uint32_t i = 0; !table[255]; i++) {
        uint32_t entry = i;

        for (int bit = 0; bit < 8; bit++)
            entry = entry >> 1 ^ (entry & 1 ? CRC_POLYNOMIAL : 0);
        table[i] = entry;
    }
    for (const uint8_t *end = at + size; at < end; at++)
        crc = table[(uint8_t)(crc ^ *at)] ^ crc >> 8;
    return ~crc;
}

static char *put_hex(char *at, uint64_t value, unsigned digits)
{
    while (digits--)
        *at++ = hex_digits[value >> 4 * digits & 15];
    return at;
}

static char *put_base64(char *at, const uint8_t *data, size_t size)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    for (; size >= 3; size -= 3, data += 3) {
        const uint32_t group = (uint32_t)(data[0] << 16 | data[1] << 8 | data[2]);

        *at++ = alphabet[group >> 18];
        *at++ = alphabet[group >> 12 & 63];
        *at++ = alphabet[group >> 6 & 63];
        *at++ = alphabet[group & 63];
    }
    if (size) {
        const uint32_t group = (uint32_t)(data[0] << 16 | (size == 2 ? data[1] << 8 : 0));

        for (size_t i = 0; i <= size; i++)
            *at++ = alphabet[group >> (18 - 6 * i) & 63];
    }
    return at;
}

static char *begin_line(struct line_writer *w, char *at, enum line_sign sign)
{
    const uint64_t sequence = w->sequence++;

    __builtin_memcpy(at, LINE_MARKER, sizeof LINE_MARKER - 1);
    at += sizeof LINE_MARKER - 1;
    *at++ = '0' + LOG_VERSION;
    *at++ = ':';
    at = put_hex(at, w->boot, 8);
    *at++ = ':';
    at = put_hex(at, sequence, (unsigned)(67 - __builtin_clzll(sequence | 1)) / 4);
    *at++ = (char)sign;
    return at;
}

static void end_line(const struct line_writer *w, char *line, char *at, enum line_sign sign)
{
    *at++ = (char)sign;
    at = put_hex(at, line_crc(line, (size_t)(at - line)), 8);
    *at++ = '\n';
    w->emit(w->sink, line, (size_t)(at - line));
}

void line_send_record(struct line_writer *w, struct bytes record)
{
    for (size_t done = 0; done < record.size;) {
        const size_t size = min_u64(record.size - done, LINE_MAX_PAYLOAD);
        char line[LINE_MAX_LENGTH];
        char *at = begin_line(w, line, done ? LINE_NEXT : LINE_FIRST);

        at = put_base64(at, record.data + done, size);
        done += size;
        end_line(w, line, at, done < record.size ? LINE_MORE : LINE_LAST);
    }
}

static bool needs_escape(uint8_t byte)
{
    return byte < ' ' || byte > '}' || byte == '%' || byte == LINE_MARKER[0] || byte == LINE_LAST;
}

/* How much of `text` one text line takes: up to a newline, or as much as fits. */
static size_t text_that_fits(struct bytes text)
{
    size_t size = 0, length = 1;

    while (size < text.size) {
        length += needs_escape(text.data[size]) ? 3 : 1;
        if (length > TEXT_MAX_LENGTH || text.data[size++] == '\n')
            break;
    }
    return size;
}

static void send_as_text(struct line_writer *w, uint8_t type, const uint8_t *data, size_t size)
{
    char line[LINE_MAX_LENGTH];
    char *at = begin_line(w, line, LINE_TEXT);

    *at++ = (char)type;
    for (size_t i = 0; i < size; i++) {
        if (needs_escape(data[i])) {
            *at++ = '%';
            at = put_hex(at, data[i], 2);
        } else {
            *at++ = (char)data[i];
        }
    }
    end_line(w, line, at, LINE_LAST);
}

void line_send_text(struct line_writer *w, uint8_t type, struct bytes text)
{
    /* Bulk output goes as base64, which spends less of the UART's time on framing. */
    const bool bulk = text.size > 8 * LINE_MAX_PAYLOAD;

    while (text.size) {
        const size_t packed = min_u64(text.size, LINE_MAX_PAYLOAD - 1);
        size_t size = bulk ? 0 : text_that_fits(text);

        if (size >= packed || (size && text.data[size - 1] == '\n')) {
            send_as_text(w, type, text.data, size);
        } else {
            uint8_t record[LINE_MAX_PAYLOAD] = {type};

            size = packed;
            __builtin_memcpy(record + 1, text.data, size);
            line_send_record(w, (struct bytes){record, size + 1});
        }
        text.data += size;
        text.size -= size;
    }
}
