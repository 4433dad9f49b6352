/* AMD's legacy counters and PerfCtrExtCore (AMD64 APM vol. 2, "Performance Monitoring
 * Counters"). There is no status register: a counter whose top bit is clear has overflowed.
 * A PMI costs three accesses: the counter twice, and LVTPC. */
#include "drivers/pmu/perfevtsel.h"

#define PERF_LEGACY_CTL0 0xc0010000
#define PERF_LEGACY_CTR0 0xc0010004
#define PERF_CTL0        0xc0010200 /* controls and counters alternate */
#define PERF_CTR0        0xc0010201

#define CPUID_PERF_CTR_EXT_CORE BIT(23)
#define EVTSEL_EVENT_HIGH       (UINT64_C(15) << 32)
#define COUNTER_MASK            (BIT(48) - 1)

#define FAMILY_BULLDOZER 0x15
#define FAMILY_ZEN       0x17

static const struct {
    uint16_t before_zen, zen;
} events[] = {
    [EVENT_CYCLES] = {0x0076, 0x0076},           [EVENT_INSTRUCTIONS] = {0x00c0, 0x00c0},
    [EVENT_BRANCHES] = {0x00c2, 0x00c2},         [EVENT_BRANCH_MISSES] = {0x00c3, 0x00c3},
    [EVENT_CACHE_REFERENCES] = {0x077d, 0xff60}, [EVENT_CACHE_MISSES] = {0x077e, 0x0964},
};

/* No CPUID bit promises the legacy counters. */
static bool probe(struct pmu *pmu)
{
    const struct cpu_identity cpu = cpu_identify();
    const bool extended = cpuid(0x80000001, 0).ecx & CPUID_PERF_CTR_EXT_CORE;

    if (cpu.vendor != VENDOR_AMD)
        return false;
    pmu->version = cpu.family;
    pmu->counters = BIT(extended ? 6 : 4) - 1;
    FOR_EACH_BIT (i, pmu->counters) {
        pmu->counter[i] = (struct pmu_counter){
            .select_msr = (uint32_t)(extended ? PERF_CTL0 + 2 * i : PERF_LEGACY_CTL0 + i),
            .count_msr = (uint32_t)(extended ? PERF_CTR0 + 2 * i : PERF_LEGACY_CTR0 + i),
            .mask = COUNTER_MASK,
            .max_period = COUNTER_MASK >> 1,
        };
        wrmsr(pmu->counter[i].select_msr, 0);
    }
    return true;
}

static struct pmu_choice choose(const struct pmu *pmu, const struct event *event)
{
    uint64_t code = event->raw, counters = pmu->counters;

    if (event->kind < COUNT_OF(events))
        code = pmu->version < FAMILY_ZEN ? events[event->kind].before_zen : events[event->kind].zen;
    if ((!code && event->kind != EVENT_RAW) || code & ~(EVTSEL_CODE | EVTSEL_EVENT_HIGH))
        counters = 0;
    if (pmu->version == FAMILY_BULLDOZER && (code & 0xff) >= 0x60 && (code & 0xff) <= 0x9f)
        counters &= 0x7;
    return (struct pmu_choice){counters, code, 2};
}

static void configure(struct pmu *pmu, unsigned index, uint64_t code, uint32_t modes,
                      bool interrupt)
{
    pmu->counter[index].select = event_select(code, modes, interrupt);
}

static void start(struct pmu *pmu)
{
    FOR_EACH_BIT (i, pmu->active)
        wrmsr(pmu->counter[i].select_msr, pmu->counter[i].select);
}

static void stop(struct pmu *pmu)
{
    FOR_EACH_BIT (i, pmu->active)
        wrmsr(pmu->counter[i].select_msr, pmu->counter[i].select & ~EVTSEL_EN);
}

static uint64_t overflowed(struct pmu *pmu)
{
    uint64_t status = 0;

    FOR_EACH_BIT (i, pmu->active)
        if (rdmsr(pmu->counter[i].count_msr) <= COUNTER_MASK >> 1)
            status |= BIT(i);
    return status;
}

const struct pmu_ops amd_pmu = {
    .name = "amd",
    .probe = probe,
    .choose = choose,
    .configure = configure,
    .start = start,
    .stop = stop,
    .overflowed = overflowed,
    .arm = reload_counter,
};
