/* A gzipped pprof profile. Each event has two sample types: its samples, and its count. */
#pragma once

#include <stdio.h>

#include "host/profile/profile.h"

void pprof_write(struct profile *p, bool inlines, FILE *out);
