/* Each CPU's sampler, shared by the files of this folder alone. */
#pragma once

#include "arch/x86/percpu.h"
#include "arch/x86/unwind.h"
#include "drivers/pmu/pmu.h"
#include "kernel/sample/sampler.h"
#include "lib/ring.h"

/* One event on one CPU. After set-up only that CPU's NMI touches it. */
struct counter {
    struct pmu *pmu;
    uint32_t index; /* in the PMU */
    uint32_t modes;
    union ring_info info; /* for its next sample */
    uint64_t period;

    /* rate.c */
    uint64_t min_period, max_period;
    uint64_t frequency; /* if the period adapts to one */
    uint64_t dither;    /* a mask: the period varies by up to half of this, either way */
    uint32_t countdown; /* samples until the next review */
    uint32_t window;    /* samples since the last */
    uint32_t strikes;   /* reviews in a row that found the workload starving */
    uint64_t reviewed_at, reviewed_pc;
};

/* A PMU or the timer, and which event each of its counters has. */
struct source {
    struct pmu pmu;
    struct counter *counter[PMU_COUNTERS];
};

struct sampler {
    const struct sample_task *volatile task;
    volatile uint32_t holds;
    bool freeze;            /* several counters run, so stop them while handling any */
    uint64_t held_at, held; /* TSC: when the hold began; the length of those before */
    uint64_t random;
    struct source core, timer; /* core.pmu.active is 0 if the PMU is not used */
    struct counter counters[MAX_EVENTS];
    uint64_t stray_nmis, throttles;

    struct unwind_space user_space; /* the task's; only for samples in ring 3 */
    struct ring ring;
    volatile uint64_t watermark; /* words in use at which the NMI asks for a drain */
    atomic_bool drain_requested;
    uint64_t sent, aborted_in_drain; /* under the log's lock */

    /* Where the CPU was when the run ended. */
    const char *stop_cause;
    uint64_t stop_task;
    size_t stop_trace_size;
    uint64_t stop_trace[RING_MAX_TRACE];
};

extern struct sampler *samplers[MAX_CPUS];

static inline struct sampler *this_sampler(void)
{
    return samplers[cpu_index()];
}
