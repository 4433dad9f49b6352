/* Counts, as `perf stat` prints them, or as JSON (docs/pmu.md). */
#pragma once

#include <stdio.h>

#include "host/profile/counts.h"

/* With several CPUs each has a row under the total; with `no_totals`, only those rows. */
void stat_print(const struct counts *counts, const char *command, bool no_totals, FILE *out);
void stat_print_json(const struct counts *counts, const char *command, int status, FILE *out);
