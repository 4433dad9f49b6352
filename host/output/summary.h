/* What `info` prints: the facts about a run, with no functions in them. */
#pragma once

#include <stdio.h>

#include "host/profile/profile.h"

void summary_print(struct profile *p, FILE *out);
void summary_print_json(struct profile *p, FILE *out);
