#include "host/util/text.h"

#include <string.h>

static bool is_harmless(gunichar c)
{
    const bool reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);

    return g_unichar_validate(c) && !g_unichar_iscntrl(c) && !reorders && (c & 0xfffe) != 0xfffe;
}

char *text_safe(struct bytes raw)
{
    GString *text = g_string_sized_new(raw.size);

    for (size_t i = 0; i < raw.size;) {
        const char *at = (const char *)raw.data + i;

        if (g_ascii_isprint(*at)) {
            g_string_append_c(text, *at);
            i++;
        } else if (is_harmless(g_utf8_get_char_validated(at, (gssize)(raw.size - i)))) {
            const gssize size = g_utf8_next_char(at) - at;

            g_string_append_len(text, at, size);
            i += (size_t)size;
        } else {
            g_string_append_printf(text, "\\x%02x", raw.data[i++]);
        }
    }
    return g_string_free(text, false);
}

char *text_hex(struct bytes raw)
{
    GString *text = g_string_sized_new(2 * raw.size);

    for (size_t i = 0; i < raw.size; i++)
        g_string_append_printf(text, "%02x", raw.data[i]);
    return g_string_free(text, false);
}

char *text_raw(struct bytes raw)
{
    return g_strndup(raw.size ? (const char *)raw.data : "", raw.size);
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash && slash[1] ? slash + 1 : path;
}
