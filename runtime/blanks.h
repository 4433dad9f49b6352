/* What comes before a number in text. */
#pragma once

#include <ctype.h>

#include "lib/base.h"

static inline const char *skip_space(const char *at)
{
    while (isspace((uint8_t)*at))
        at++;
    return at;
}

/* White space, and then a sign if there is one. */
static inline const char *skip_sign(const char *at, bool *negative)
{
    at = skip_space(at);
    *negative = *at == '-';
    return at + (*at == '-' || *at == '+');
}
