/* Floating-point numbers from text. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base.h"

/* Decimal only. The eleven spare bits of a long double absorb nearly all the rounding. */
double strtod(const char *restrict text, char **restrict end)
{
    const char *at = text + strspn(text, " \t\n\v\f\r"), *used = text;
    const bool negative = *at == '-';
    bool point = false;
    long double value = 0, scale = 1, power = 10;
    long exponent = 0;

    for (at += negative || *at == '+'; isdigit((uint8_t)*at) || (*at == '.' && !point); at++) {
        if (*at != '.') {
            value = value * 10 + (*at - '0');
            exponent -= point;
        }
        point |= *at == '.';
        used = *at != '.' || used != text ? at + 1 : used;
    }
    if (used != text && (*at | 0x20) == 'e' &&
        isdigit((uint8_t)at[1 + (at[1] == '-' || at[1] == '+')]))
        exponent += strtol(at + 1, (char **)&used, 10) % INT_MAX;
    for (long rest = labs(exponent); rest && value; rest /= 2, power *= power)
        scale *= rest % 2 ? power : 1;
    value = exponent < 0 ? value / scale : value * scale;
    if (end)
        *end = (char *)used;
    return (double)(negative ? -value : value);
}

double atof(const char *text)
{
    return strtod(text, NULL);
}
