/* Dates, in UTC and the C locale. */
#include <ctype.h>
#include <time.h>

#include "lib/base.h"
#include "runtime/kernel.h"

#define DAY 86400

static long floor_divide(long a, long b)
{
    return a / b - (a % b < 0);
}

/* Days from 1970 to the first of a month, which counts from January of the year 0. */
static long days_before(long months)
{
    /* Years that begin in March have the leap day last, and months of 153 days in five. */
    const long year = floor_divide(months - 2, 12), month = months - 2 - 12 * year;

    return 365 * year + floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400) +
           (153 * month + 2) / 5 - 719468;
}

struct tm *gmtime_r(const time_t *restrict time, struct tm *restrict t)
{
    const long day = floor_divide(*time, DAY), second = *time - day * DAY;
    long months = 1970 * 12 + floor_divide(day * 4800, 146097) + 1; /* never too few */

    while (days_before(months) > day)
        months--;

    const long year = floor_divide(months, 12);

    *t = (struct tm){.tm_sec = (int)(second % 60),
                     .tm_min = (int)(second / 60 % 60),
                     .tm_hour = (int)(second / 3600),
                     .tm_mday = (int)(day - days_before(months)) + 1,
                     .tm_mon = (int)(months - 12 * year),
                     .tm_year = (int)(year - 1900),
                     .tm_wday = (int)((day % 7 + 11) % 7),
                     .tm_yday = (int)(day - days_before(12 * year)),
                     .tm_zone = "UTC"};
    return t;
}

struct tm *gmtime(const time_t *time)
{
    static _Thread_local struct tm t;

    return gmtime_r(time, &t);
}

time_t timegm(struct tm *t)
{
    const long day = days_before((t->tm_year + 1900L) * 12 + t->tm_mon) + t->tm_mday - 1;
    const time_t time = day * DAY + t->tm_hour * 3600L + t->tm_min * 60L + t->tm_sec;

    gmtime_r(&time, t);
    return time;
}

struct tm *localtime_r(const time_t *restrict time, struct tm *restrict t)
    __attribute__((alias("gmtime_r")));
struct tm *localtime(const time_t *time) __attribute__((alias("gmtime")));
time_t mktime(struct tm *t) __attribute__((alias("timegm")));

/* The year and the week of ISO 8601 are those of the week's Thursday. */
static struct tm thursday_of(struct tm t)
{
    t.tm_mday += 3 - (t.tm_wday + 6) % 7;
    timegm(&t);
    return t;
}

/* What a conversion stands for, if that is text or other conversions. */
static const char *expansion(char letter, const struct tm *t)
{
    static const char *const fixed[] = {['c'] = "%a %b %e %T %Y",
                                        ['D'] = "%m/%d/%y",
                                        ['F'] = "%Y-%m-%d",
                                        ['n'] = "\n",
                                        ['R'] = "%H:%M",
                                        ['r'] = "%I:%M:%S %p",
                                        ['T'] = "%H:%M:%S",
                                        ['t'] = "\t",
                                        ['X'] = "%T",
                                        ['x'] = "%D",
                                        ['Z'] = "UTC",
                                        ['z'] = "+0000"};

    if (letter == 'p')
        return t->tm_hour < 12 ? "AM" : "PM";
    return (size_t)letter < COUNT_OF(fixed) ? fixed[(size_t)letter] : NULL;
}

/* Writes one conversion of any other kind, as snprintf() does. */
static int convert(char *out, size_t room, char letter, const struct tm *t)
{
    static const char *const days[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                       "Thursday", "Friday", "Saturday"};
    static const char *const months[] = {"January",   "February", "March",    "April",
                                         "May",       "June",     "July",     "August",
                                         "September", "October",  "November", "December"};
    const struct tm iso = thursday_of(*t);
    const int since_monday = (t->tm_wday + 6) % 7;
    const struct {
        char letter;
        int width, value;
    } numbers[] = {
        {'C', 2, (t->tm_year + 1900) / 100},
        {'d', 2, t->tm_mday},
        {'e', 2, t->tm_mday},
        {'G', 1, iso.tm_year + 1900},
        {'g', 2, (iso.tm_year + 1900) % 100},
        {'H', 2, t->tm_hour},
        {'I', 2, (t->tm_hour + 11) % 12 + 1},
        {'j', 3, t->tm_yday + 1},
        {'M', 2, t->tm_min},
        {'m', 2, t->tm_mon + 1},
        {'S', 2, t->tm_sec},
        {'U', 2, (t->tm_yday + 7 - t->tm_wday) / 7},
        {'u', 1, since_monday + 1},
        {'V', 2, iso.tm_yday / 7 + 1},
        {'W', 2, (t->tm_yday + 7 - since_monday) / 7},
        {'w', 1, t->tm_wday},
        {'Y', 1, t->tm_year + 1900},
        {'y', 2, (t->tm_year + 1900) % 100},
    };

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].letter == letter)
            return snprintf(out, room, letter == 'e' ? "%*d" : "%0*d", numbers[i].width,
                            numbers[i].value);
    if (strchr("AaBbh", letter))
        return snprintf(out, room, islower((uint8_t)letter) ? "%.3s" : "%s",
                        tolower(letter) == 'a' ? days[(unsigned)t->tm_wday % 7]
                                               : months[(unsigned)t->tm_mon % 12]);
    return snprintf(out, room, letter == '%' ? "%c" : "%%%c", letter);
}

/* The conversions of C11, without GNU's flags and widths. */
size_t strftime(char *restrict out, size_t room, const char *restrict pattern,
                const struct tm *restrict t)
{
    size_t used = 0;

    for (; *pattern && used < room; pattern++) {
        if (*pattern != '%' || !pattern[1]) {
            out[used++] = *pattern;
            continue;
        }
        pattern += (pattern[1] == 'E' || pattern[1] == 'O') && pattern[2] ? 2 : 1;

        const char *inner = expansion(*pattern, t);
        const size_t size = inner ? strftime(out + used, room - used, inner, t)
                                  : (size_t)convert(out + used, room - used, *pattern, t);

        used = size ? used + size : room;
    }
    if (used >= room)
        return 0;
    out[used] = 0;
    return used;
}
