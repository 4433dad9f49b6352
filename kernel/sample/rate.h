/* How often a counter samples: the period that meets a frequency, and the throttle. */
#pragma once

#include "kernel/sample/state.h"

/* A good one for a multiplicative generator modulo 2^32 (Steele and Vigna, 2021). */
#define RATE_MULTIPLIER UINT32_C(0x93d765dd)

/* Sets the first period, from the limits of the counters it may have, and the options. */
void rate_init(struct sampler *s, struct counter *c, const struct options *options);

/* Call it when `c->countdown` reaches 0, with the work of the sample done. `c->sample.time` is the
 * TSC at the start of the NMI. Context: NMI. */
void rate_review(struct sampler *s, struct counter *c, uint64_t pc, bool overdue);

/* The number of events until the next sample. */
static inline uint64_t rate_next(struct counter *c)
{
    c->random *= RATE_MULTIPLIER;
    return c->shortest + (c->random * c->spread >> 32);
}

/* How often it has overflowed. */
static inline uint64_t rate_overflows(const struct counter *c)
{
    return c->reviewed_samples + c->window - c->countdown;
}
