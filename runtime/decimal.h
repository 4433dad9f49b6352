/* printf's floating-point conversions, exactly rounded. */
#pragma once

#include "lib/format.h"

/* A struct formatter's `floating`. */
void format_floating(struct formatter *f, const struct format_spec *spec, va_list *arguments);
