/* JUnit XML, as CI servers read it. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* One suite from lines of TAP. A comment that follows a failed point is its message. */
void junit_from_tap(const GPtrArray *lines, const char *suite, FILE *out);
