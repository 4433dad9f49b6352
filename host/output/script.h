/* What `script` prints: every sample in order of time, in the text of `perf script`. */
#pragma once

#include <stdio.h>

#include "host/profile/profile.h"

struct script_options {
    bool inlines;
    bool mappings, tasks; /* show those journal records too */
    bool lines;           /* the source line under each frame */
};

void script_print(struct profile *p, const struct script_options *o, FILE *out);
