/* What each event has counted, for how long it had a counter, and whether that counter works. */
#pragma once

#include "kernel/sample/state.h"

/* Empties the counters into their totals, long before they can wrap, and looks for one that has
 * frozen. Context: NMI, on a CPU that is not held, with the core's counters stopped. */
void tally_tick(struct sampler *s, const struct trap_frame *frame, uint64_t now);

/* Looks for a counter whose PMIs have stopped, so that only the timer finds its overflows.
 * Context: an NMI of the timer's, which began at `now` and has served the counters. */
void tally_rescues(struct sampler *s, uint64_t now);

/* tally_tick() for the last time. Context: the sampler's own CPU, held, with its NMIs ignored. */
void tally_close(struct sampler *s);

/* Once every CPU has closed, with the log seized: one notice for each event that is in doubt, and
 * a CPU's count records. */
void tally_name_failures(void);
void tally_send(uint32_t cpu);
