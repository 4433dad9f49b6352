/* The flame graph as one self-contained page. page/ holds its markup, style and script. */
#pragma once

#include <stdio.h>

#include "host/profile/profile.h"

void html_write(struct profile *p, bool inlines, FILE *out);
