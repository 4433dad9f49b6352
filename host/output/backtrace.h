/* The backtraces that the kernel sends when a run or a process ends badly. */
#pragma once

#include <stdio.h>

#include "host/profile/profile.h"

/* Every line begins with `prefix`. */
void backtrace_print(struct profile *p, const struct record_backtrace *trace, const char *prefix,
                     FILE *out);
void backtraces_print(struct profile *p, const char *prefix, FILE *out);

/* "name+0x1c" for a frame's real function. */
void frame_describe(struct code *code, struct frame *frame, GString *text);

/* What to put where the callers of an incomplete stack would be; NULL if it is complete or was
 * never walked. */
const char *stack_end_label(const struct stack *stack);
