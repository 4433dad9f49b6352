/* What `diff` prints and draws. `limit` is the percentage of --fail-above, or NO_GATE. */
#pragma once

#include "host/output/json.h"
#include "host/profile/compare.h"

#define NO_GATE (-1.0)

void diff_print(const struct comparison *c, double limit, FILE *out);
json_t *diff_json(const struct comparison *c, double limit);

/* Appends a sentence for each thing that fails the gate. */
void diff_failures(const struct comparison *c, double limit, GPtrArray *lines);

/* The new profile's flame graph, coloured by how each frame changed. */
void diff_write_svg(struct comparison *c, bool inlines, FILE *out);
