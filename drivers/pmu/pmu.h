/* The one table of operations behind which every source of samples stands: each PMU family, and
 * the NMI timer. A driver keeps its state in a struct pmu, one for each CPU.
 *
 * Every operation runs on that CPU. Those marked "NMI" may run in one, and so never fault. */
#pragma once

#include "lib/event.h"
#include "lib/samples.h"

/* Counters are numbered by their bits in Intel's global registers. */
#define PMU_FIXED0   32
#define PMU_COUNTERS 40

struct pmu_counter {
    uint32_t select_msr, count_msr;
    uint64_t select; /* what makes it run */
    uint64_t mask;   /* all ones, as wide as the counter */
    uint64_t max_period;
};

struct pmu {
    const struct pmu_ops *ops;
    uint64_t counters; /* those that exist */
    uint64_t active;   /* those that are configured; the caller keeps this */
    /* Before this TSC value it raises no NMI, so an NMI that another claims need not ask it. */
    volatile uint64_t quiet_until;
    uint32_t version;        /* the driver's own */
    uint32_t missing_events; /* by enum event_kind */
    struct pmu_counter counter[PMU_COUNTERS];
};

/* How to count an event. */
struct pmu_choice {
    uint64_t counters; /* any one of these; none if this PMU cannot */
    uint64_t code;
    uint64_t min_period;
};

/* What a source knows of a sample beyond the fact of it. */
struct pmu_detail {
    uint64_t period;
    uint32_t weight;
    bool overdue; /* the source cannot keep up with this period */
};

struct pmu_ops {
    const char *name;

    /* Describes this CPU's counters and stops them all. Returns false if CPUID promises none of
     * this family. May raise #GP, since CPUID is not proof. */
    bool (*probe)(struct pmu *pmu);
    struct pmu_choice (*choose)(const struct pmu *pmu, const struct event *event);
    /* Sets a counter up while all are stopped. With `interrupt` its overflow raises an NMI. */
    void (*configure)(struct pmu *pmu, unsigned counter, uint64_t code, uint32_t modes,
                      bool interrupt);

    /* NMI: run or halt the active counters. */
    void (*start)(struct pmu *pmu);
    void (*stop)(struct pmu *pmu);
    /* NMI: the active counters that have overflowed. Each is then given to arm(). */
    uint64_t (*overflowed)(struct pmu *pmu);
    /* NMI: the next overflow comes after `period` events, and can interrupt. */
    void (*arm)(struct pmu *pmu, unsigned counter, uint64_t period);
    /* NMI, optional: amends the detail of an overflow, before arm(). */
    void (*describe)(struct pmu *pmu, unsigned counter, struct pmu_detail *detail);
};

extern const struct pmu_ops intel_pmu, amd_pmu;

/* Finds this CPU's PMU, and trusts it only once it has been seen to count and to interrupt.
 * Returns NULL, or why there is none to use. It takes this CPU's NMIs, and leaves them ignored. */
const char *pmu_find(struct pmu *pmu);
