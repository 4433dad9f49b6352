/* Folded stacks: one line for each, root first, then its number of samples. */
#pragma once

#include <stdio.h>

#include "host/profile/profile.h"

void folded_write(struct profile *p, unsigned event, bool inlines, FILE *out);
