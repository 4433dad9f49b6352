/* Every binary fraction has a finite decimal expansion. This writes it out whole, then rounds. */
#include "runtime/decimal.h"

#include "lib/string.h"

#define LIMB       1000000000
#define MAX_DIGITS 11600 /* 2^64 * 5^16445, from the smallest long double */

/* The value is 0.DIGITS * 10^point. Zero has no digits, and no others end in a 0. */
struct decimal {
    int count, point;
    char digits[MAX_DIGITS];
};

struct extended {
    uint64_t mantissa;
    uint16_t sign_and_exponent;
};

static void trim(struct decimal *d)
{
    while (d->count && d->digits[d->count - 1] == '0')
        d->count--;
}

/* mantissa * 2^exponent; for a negative one, that is mantissa * 5^-exponent / 10^-exponent. */
static void expand(struct decimal *d, uint64_t mantissa, int exponent)
{
    uint32_t limbs[MAX_DIGITS / 9];
    size_t used = 0;

    for (; mantissa; mantissa /= LIMB)
        limbs[used++] = (uint32_t)(mantissa % LIMB);
    for (int left = used ? (exponent < 0 ? -exponent : exponent) : 0; left;) {
        uint64_t factor = 1, carry = 0;

        for (; left && factor < LIMB / 5; left--)
            factor *= exponent < 0 ? 5 : 2;
        for (size_t i = 0; i < used; i++, carry /= LIMB)
            limbs[i] = (uint32_t)((carry += limbs[i] * factor) % LIMB);
        if (carry)
            limbs[used++] = (uint32_t)carry;
    }
    for (d->count = 0; used--;)
        d->count +=
            (int)format_string(d->digits + d->count, 10, d->count ? "%09u" : "%u", limbs[used]);
    d->point = d->count ? d->count + (exponent < 0 ? exponent : 0) : 1;
    trim(d);
}

/* To nearest, and ties to even. */
static void round_to(struct decimal *d, int keep)
{
    if (keep >= d->count)
        return;

    const bool tie = keep >= 0 && d->digits[keep] == '5' && keep + 1 == d->count;
    const bool up = tie ? keep > 0 && d->digits[keep - 1] & 1 : keep >= 0 && d->digits[keep] >= '5';

    d->count = keep < 0 ? 0 : keep;
    while (up && d->count && d->digits[d->count - 1] == '9')
        d->count--;
    if (up && d->count) {
        d->digits[d->count - 1]++;
    } else if (up) {
        d->digits[d->count++] = '1';
        d->point++;
    }
    trim(d);
}

static void put_digits(struct formatter *f, const struct decimal *d, int from, int to)
{
    for (int i = from; i < to; i++)
        format_put(f, i >= 0 && i < d->count ? &d->digits[i] : "0", 1);
}

static void put_decimal(struct formatter *f, const struct format_spec *spec, const char *sign,
                        struct decimal *d)
{
    const int style = spec->conversion | 0x20;
    int precision = spec->precision < 0 ? 6 : spec->precision;
    char suffix[16] = "";

    if (style == 'g')
        precision = precision ? precision - 1 : 0;
    round_to(d, style == 'f' ? d->point + precision : precision + 1);

    const int exponent = d->point - 1;
    const bool scientific =
        style == 'e' || (style == 'g' && (exponent < -4 || exponent > precision));
    const int point = scientific ? 1 : d->point, first = point > 0 ? 0 : point - 1;

    if (style == 'g' && spec->alternate)
        precision -= point - 1;
    else if (style == 'g')
        precision = d->count > point ? d->count - point : 0;
    if (scientific)
        format_string(suffix, sizeof suffix, "%c%+03d", spec->conversion & 0x20 ? 'e' : 'E',
                      exponent);

    const size_t dot = precision || spec->alternate;
    const size_t size = (size_t)(point - first) + dot + (size_t)precision + strlen(suffix);

    format_open(f, spec, sign, size);
    if (point > 0)
        put_digits(f, d, 0, point);
    else
        format_put(f, "0", 1);
    format_put(f, ".", dot);
    put_digits(f, d, point, point + precision);
    format_put(f, suffix, strlen(suffix));
    format_close(f, spec, sign, size);
}

/* %a, always with every digit that is not a trailing zero. */
static void hex_text(char *text, size_t capacity, uint64_t mantissa, int exponent, bool upper)
{
    const int shift = mantissa ? __builtin_clzll(mantissa) : 0;
    const uint64_t fraction = mantissa << shift << 1;
    const int digits = fraction ? 16 - __builtin_ctzll(fraction) / 4 : 0;

    format_string(text, capacity, upper ? "0X%d%s%.*lXP%+d" : "0x%d%s%.*lxp%+d", mantissa != 0,
                  digits ? "." : "", digits, digits ? fraction >> (64 - 4 * digits) : 0,
                  mantissa ? exponent + 63 - shift : 0);
}

void format_floating(struct formatter *f, const struct format_spec *spec, va_list *arguments)
{
    const long double value =
        spec->length == 'L' ? va_arg(*arguments, long double) : va_arg(*arguments, double);
    const bool upper = !(spec->conversion & 0x20);
    struct format_spec padded = *spec;
    struct extended bits;
    char text[40];

    memcpy(&bits, &value, sizeof bits);

    const int biased = bits.sign_and_exponent & 0x7fff,
              exponent = (biased ? biased : 1) - 16383 - 63;
    const char *sign = bits.sign_and_exponent >> 15 ? "-"
                       : spec->plus                 ? "+"
                       : spec->space                ? " "
                                                    : "";

    if (biased == 0x7fff) {
        memcpy(text, bits.mantissa << 1 ? (upper ? "NAN" : "nan") : (upper ? "INF" : "inf"), 4);
    } else if ((spec->conversion | 0x20) == 'a') {
        hex_text(text, sizeof text, bits.mantissa, exponent, upper);
    } else {
        struct decimal d;

        expand(&d, bits.mantissa, exponent);
        put_decimal(f, spec, sign, &d);
        return;
    }
    padded.zero = false;
    format_open(f, &padded, sign, strlen(text));
    format_put(f, text, strlen(text));
    format_close(f, &padded, sign, strlen(text));
}
