#include "lib/line.h"

#define TEXT_MAX_LENGTH (LINE_MAX_PAYLOAD / 3 * 4)
#define CRC_POLYNOMIAL  0xedb88320u

static const char hex_digits[] = "0123456789abcdef";

/* Entry [n][byte] is the remainder of that byte with n zero bytes after it. */
static uint32_t crc_tables[8][256];

static void fill_crc_tables(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t entry = byte;

        for (int bit = 0; bit < 8; bit++)
            entry = entry >> 1 ^ (entry & 1 ? CRC_POLYNOMIAL : 0);
        crc_tables[0][byte] = entry;
    }
    for (size_t n = 1; n < COUNT_OF(crc_tables); n++)
        for (size_t byte = 0; byte < 256; byte++)
            crc_tables[n][byte] =
                crc_tables[0][crc_tables[n - 1][byte] & 0xff] ^ crc_tables[n - 1][byte] >> 8;
}

uint32_t line_crc(const void *data, size_t size)
{
    const uint8_t *at = data;
    uint32_t(*const t)[256] = crc_tables, crc = UINT32_MAX;

    if (!t[7][255])
        fill_crc_tables();
    for (; size >= 8; size -= 8, at += 8) {
        crc ^=
            (uint32_t)at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
        crc = t[7][crc & 0xff] ^ t[6][crc >> 8 & 0xff] ^ t[5][crc >> 16 & 0xff] ^ t[4][crc >> 24] ^
              t[3][at[4]] ^ t[2][at[5]] ^ t[1][at[6]] ^ t[0][at[7]];
    }
    while (size--)
        crc = t[0][(crc ^ *at++) & 0xff] ^ crc >> 8;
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
