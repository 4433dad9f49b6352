/* How often a counter samples: the period that meets a frequency, and the throttle. */
#pragma once

#include "kernel/sample/state.h"

/* Sets the first period, from a PMU's limits and the options. */
void rate_init(struct sampler *s, struct counter *c, const struct event *event,
               const struct options *options, uint64_t min_period);

/* Call it when `c->countdown` reaches 0, with the work of the sample done. `entered` is the TSC
 * at the start of the NMI. Context: NMI. */
void rate_review(struct sampler *s, struct counter *c, uint64_t entered, uint64_t pc, bool overdue);

/* The number of events until the next sample. */
static inline uint64_t rate_next(struct sampler *s, const struct counter *c)
{
    return c->dither ? c->period - c->dither / 2 + (xorshift(&s->random) & c->dither) : c->period;
}
