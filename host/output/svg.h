/* A flame graph as a still picture, with a tooltip on each frame. */
#pragma once

#include <stdio.h>

#include "host/profile/tree.h"

struct svg_options {
    const char *title;
    const char *unit;        /* of the counts */
    const GPtrArray *banner; /* lines of warning under the title */
    bool differential;       /* colour by the change from each node's `before` */
};

/* The tree must be sorted. */
void svg_write_tree(const struct tree *tree, const struct svg_options *o, FILE *out);

void svg_write(struct profile *p, unsigned event, bool inlines, FILE *out);
