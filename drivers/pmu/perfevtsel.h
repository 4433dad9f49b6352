/* What Intel's and AMD's counters share: the event-select layout, and the way to reload one. */
#pragma once

#include "arch/x86/apic.h"
#include "drivers/pmu/pmu.h"

#define EVTSEL_USR BIT(16)
#define EVTSEL_OS  BIT(17)
#define EVTSEL_INT BIT(20)
#define EVTSEL_EN  BIT(22)

/* What a raw code may set: event, unit mask, edge, invert and counter mask. */
#define EVTSEL_CODE UINT64_C(0xff84ffff)

/* More events than can happen between two register writes, even with a VM exit between them. */
#define RELOAD_RACE_PERIOD 4096

static inline uint64_t event_select(uint64_t code, uint32_t modes, bool interrupt)
{
    return code | EVTSEL_EN | (modes & EVENT_USER ? EVTSEL_USR : 0) |
           (modes & EVENT_KERNEL ? EVTSEL_OS : 0) | (interrupt ? EVTSEL_INT : 0);
}

/* Counters run up, and interrupt as they wrap. Intel then masks LVTPC, as did KVM on AMD until
 * 2024, and Haswell and later want it unmasked last. But a PMI that meets the mask is lost, so
 * a period that might end between the two writes is loaded after the unmasking. */
static inline void reload_counter(struct pmu *pmu, unsigned index, uint64_t period)
{
    const struct pmu_counter *counter = &pmu->counter[index];

    if (UNLIKELY(period < RELOAD_RACE_PERIOD)) {
        lapic_write(LAPIC_LVT_PMC, LAPIC_NMI);
        wrmsr(counter->count_msr, -period & counter->mask);
    } else {
        wrmsr(counter->count_msr, -period & counter->mask);
        lapic_write(LAPIC_LVT_PMC, LAPIC_NMI);
    }
}
