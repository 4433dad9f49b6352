/* <ctype.h> in the C locale, and the tables that glibc's macros index. */
#define __NO_CTYPE
#include <ctype.h>
#include <stdint.h>

#define FIRST (-128) /* a plain char is a valid index too */

#define IN(c, low, high) ((c) >= (low) && (c) <= (high))
#define IS_ALPHA(c)      (IN(c, 'a', 'z') || IN(c, 'A', 'Z'))
#define IS_ALNUM(c)      (IS_ALPHA(c) || IN(c, '0', '9'))

static uint16_t classes[256 - FIRST];
static int32_t lower[256 - FIRST], upper[256 - FIRST];

#define DEFINE(name, test) \
    int name(int c)        \
    {                      \
        return (test);     \
    }

DEFINE(isalpha, IS_ALPHA(c))
DEFINE(isalnum, IS_ALNUM(c))
DEFINE(isblank, c == ' ' || c == '\t')
DEFINE(iscntrl, IN(c, 0, 31) || c == 127)
DEFINE(isdigit, IN(c, '0', '9'))
DEFINE(isgraph, IN(c, '!', '~'))
DEFINE(islower, IN(c, 'a', 'z'))
DEFINE(isprint, IN(c, ' ', '~'))
DEFINE(ispunct, IN(c, '!', '~') && !IS_ALNUM(c))
DEFINE(isspace, c == ' ' || IN(c, '\t', '\r'))
DEFINE(isupper, IN(c, 'A', 'Z'))
DEFINE(isxdigit, IN(c, '0', '9') || IN(c, 'a', 'f') || IN(c, 'A', 'F'))
DEFINE(tolower, IN(c, 'A', 'Z') ? c + 32 : c)
DEFINE(toupper, IN(c, 'a', 'z') ? c - 32 : c)

/* On first use, so that a workload without them does not have them in its profile. */
static void fill_tables(void)
{
    static _Atomic int filled;

    for (int c = FIRST; !filled && c < 256; c++) {
        lower[c - FIRST] = tolower(c);
        upper[c - FIRST] = toupper(c);
        classes[c - FIRST] =
            (uint16_t)(isalpha(c) * _ISalpha | isalnum(c) * _ISalnum | isblank(c) * _ISblank |
                       iscntrl(c) * _IScntrl | isdigit(c) * _ISdigit | isgraph(c) * _ISgraph |
                       islower(c) * _ISlower | isprint(c) * _ISprint | ispunct(c) * _ISpunct |
                       isspace(c) * _ISspace | isupper(c) * _ISupper | isxdigit(c) * _ISxdigit);
        if (c == 255)
            filled = 1;
    }
}

#define DEFINE_TABLE(name, type, table)             \
    const type **name(void)                         \
    {                                               \
        static const type *zero = &(table)[-FIRST]; \
                                                    \
        fill_tables();                              \
        return &zero;                               \
    }

DEFINE_TABLE(__ctype_b_loc, uint16_t, classes)
DEFINE_TABLE(__ctype_tolower_loc, int32_t, lower)
DEFINE_TABLE(__ctype_toupper_loc, int32_t, upper)
