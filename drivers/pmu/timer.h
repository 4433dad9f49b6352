/* The NMI timer. It samples where there is no PMU, and beside one it keeps house. */
#pragma once

#include "drivers/pmu/pmu.h"

/* Its counters. A period is in nanoseconds, and is common to all CPUs. */
enum {
    TIMER_SAMPLE,       /* cpu-clock; fires only on CPUs that have it started */
    TIMER_HOUSEKEEPING, /* the same, but CPU 0 gets it even when stopped */
    TIMER_ELSEWHERE,    /* no counter: the NMI was the timer's, but no sample is this CPU's */
};

extern const struct pmu_ops timer_pmu;

/* Picks the first device that is seen to raise NMIs: the HPET, then the PIT. Returns NULL, or why
 * neither does. Context: boot, CPU 0, whose NMIs it takes and leaves ignored. */
const char *timer_find(bool prefer_pit);

/* Starts the ticks. Context: CPU 0, once its NMI handler calls timer_pmu.overflowed(). */
void timer_run(void);
