/* What `annotate` prints: a function's source and instructions, with their shares of its samples.
 */
#pragma once

#include <stdio.h>

#include "host/profile/profile.h"

/* Prints each function with samples that has that name, plain or mangled, or in which a function
 * of that name is inlined. Returns false if there is none. */
bool annotate_print(struct profile *p, unsigned event, const char *name, FILE *out);
