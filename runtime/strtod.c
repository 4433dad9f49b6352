/* Floating-point numbers from text. The eleven spare bits of a long double absorb nearly all the
 * rounding of a double. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/number.h"
#include "runtime/blanks.h"

#define MAX_EXPONENT 100000 /* past any number's */

static long double scale(long double value, long double base, long exponent)
{
    long double factor = 1;

    for (long rest = labs(exponent); rest && value; rest /= 2, base *= base)
        factor *= rest % 2 ? base : 1;
    return exponent < 0 ? value / factor : value * factor;
}

/* An unsigned number in decimal, or after its 0x. Moves `*used` past it, if there is one. */
static long double read_digits(const char *at, bool hex, const char **used)
{
    const unsigned radix = hex ? 16 : 10;
    bool point = false, any = false;
    long double value = 0;
    long exponent = 0;

    for (; digit_value(*at) < radix || (*at == '.' && !point); at++) {
        if (*at != '.') {
            value = value * radix + digit_value(*at);
            exponent -= !point ? 0 : hex ? 4 : 1;
            any = true;
        }
        point |= *at == '.';
    }
    if (!any)
        return 0;
    if (tolower((uint8_t)*at) == (hex ? 'p' : 'e') &&
        isdigit((uint8_t)at[1 + (at[1] == '-' || at[1] == '+')])) {
        const long given = strtol(at + 1, (char **)&at, 10);

        exponent += given > MAX_EXPONENT    ? MAX_EXPONENT
                    : given < -MAX_EXPONENT ? -MAX_EXPONENT
                                            : given;
    }
    *used = at;

    const long double result = scale(value, hex ? 2 : 10, exponent);

    if (value && (!result || isinf(result)))
        errno = ERANGE;
    return result;
}

long double strtold(const char *restrict text, char **restrict end)
{
    bool negative;
    const char *const at = skip_sign(text, &negative), *used = text;
    long double value = 0;

    if (strncasecmp(at, "inf", 3) == 0 || strncasecmp(at, "nan", 3) == 0) {
        value = tolower((uint8_t)*at) == 'i' ? INFINITY : NAN;
        used = at + (strncasecmp(at, "infinity", 8) == 0 ? 8 : 3);
    }
    if (strncasecmp(at, "0x", 2) == 0)
        value = read_digits(at + 2, true, &used);
    if (used == text)
        value = read_digits(at, false, &used);
    if (end)
        *end = (char *)used;
    return negative && used != text ? -value : value;
}

static long double checked(long double wide, long double narrow)
{
    if ((wide && !narrow) || (isinf(narrow) && !isinf(wide)))
        errno = ERANGE;
    return narrow;
}

double strtod(const char *restrict text, char **restrict end)
{
    const long double value = strtold(text, end);

    return (double)checked(value, (double)value);
}

float strtof(const char *restrict text, char **restrict end)
{
    const long double value = strtold(text, end);

    return (float)checked(value, (float)value);
}

double atof(const char *text)
{
    return strtod(text, NULL);
}
