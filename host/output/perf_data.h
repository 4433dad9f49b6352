/* A perf.data file, with stacks as they are after repair. `out` need not be able to seek. */
#pragma once

#include <stdio.h>

#include "host/profile/profile.h"

void perf_data_write(struct profile *p, FILE *out);
