/* Intel architectural performance monitoring, version 2 and later (Intel SDM vol. 3,
 * "Architectural Performance Monitoring"). A PMI costs four accesses: status, its reset, the
 * counter and LVTPC. */
#include "drivers/pmu/perfevtsel.h"

#define IA32_PMC0                 0x0c1 /* a write takes 32 bits and sign-extends them */
#define IA32_PERFEVTSEL0          0x186
#define IA32_FIXED_CTR0           0x309
#define IA32_PERF_CAPABILITIES    0x345
#define FW_WRITE                  BIT(13)
#define IA32_FIXED_CTR_CTRL       0x38d /* four bits a counter */
#define FIXED_OS                  1u
#define FIXED_USR                 2u
#define FIXED_PMI                 8u
#define IA32_PERF_GLOBAL_STATUS   0x38e
#define IA32_PERF_GLOBAL_CTRL     0x38f
#define IA32_PERF_GLOBAL_OVF_CTRL 0x390
#define IA32_A_PMC0               0x4c1 /* IA32_PMC0 at full width */

#define CPUID_PDCM  BIT(15)
#define MAX_GENERAL 8 /* more would run into other MSRs */
#define MAX_FIXED   3 /* those that count an event with a name here */

/* Cores from Nehalem to Broadwell have errata at shorter periods than these. */
#define MIN_PERIOD              32
#define MIN_PERIOD_INSTRUCTIONS 128

static const struct {
    uint16_t code;
    uint8_t bit;    /* in CPUID.0AH:EBX */
    uint64_t fixed; /* the fixed counter for it */
} events[] = {
    [EVENT_CYCLES] = {0x003c, 0, BIT(PMU_FIXED0 + 1)},
    [EVENT_INSTRUCTIONS] = {0x00c0, 1, BIT(PMU_FIXED0)},
    [EVENT_REF_CYCLES] = {0x013c, 2, BIT(PMU_FIXED0 + 2)},
    [EVENT_CACHE_REFERENCES] = {0x4f2e, 3, 0},
    [EVENT_CACHE_MISSES] = {0x412e, 4, 0},
    [EVENT_BRANCHES] = {0x00c4, 5, 0},
    [EVENT_BRANCH_MISSES] = {0x00c5, 6, 0},
};

static void add_counter(struct pmu *pmu, unsigned index, uint32_t select_msr, uint32_t count_msr,
                        unsigned width)
{
    const uint64_t mask = BIT(width) - 1;

    pmu->counters |= BIT(index);
    pmu->counter[index] = (struct pmu_counter){
        .select_msr = select_msr,
        .count_msr = count_msr,
        .mask = mask,
        .max_period = count_msr < IA32_PERFEVTSEL0 ? INT32_MAX : mask >> 1,
    };
    wrmsr(select_msr, 0);
}

static bool probe(struct pmu *pmu)
{
    const struct cpuid leaf = cpuid(0xa, 0);
    const unsigned general = leaf.eax >> 8 & 0xff, width = leaf.eax >> 16 & 0xff;
    const unsigned fixed = leaf.edx & 0x1f, fixed_width = leaf.edx >> 5 & 0xff;

    pmu->version = leaf.eax & 0xff;
    if (cpu_identify().vendor != VENDOR_INTEL || pmu->version < 2 || !general || width < 32 ||
        width > 63)
        return false;

    const bool full_width =
        cpuid(1, 0).ecx & CPUID_PDCM && rdmsr(IA32_PERF_CAPABILITIES) & FW_WRITE;

    wrmsr(IA32_PERF_GLOBAL_CTRL, 0);
    for (unsigned i = 0; i < min_u64(general, MAX_GENERAL); i++)
        add_counter(pmu, i, IA32_PERFEVTSEL0 + i, (full_width ? IA32_A_PMC0 : IA32_PMC0) + i,
                    width);
    for (unsigned i = 0; i < MAX_FIXED && fixed_width >= 32 && fixed_width <= 63; i++)
        if (i < fixed || (pmu->version >= 5 && leaf.ecx & BIT(i)))
            add_counter(pmu, PMU_FIXED0 + i, IA32_FIXED_CTR_CTRL, IA32_FIXED_CTR0 + i, fixed_width);
    wrmsr(IA32_PERF_GLOBAL_OVF_CTRL, pmu->counters);

    /* A set bit, or one beyond the vector's length, means that the event is absent. */
    for (unsigned kind = 0; kind < COUNT_OF(events); kind++)
        if (events[kind].bit >= leaf.eax >> 24 || leaf.ebx & BIT(events[kind].bit))
            pmu->missing_events |= 1u << kind;
    return true;
}

static struct pmu_choice choose(const struct pmu *pmu, const struct event *event)
{
    const uint64_t general = pmu->counters & (BIT(PMU_FIXED0) - 1);

    if (event->kind == EVENT_RAW)
        return (struct pmu_choice){event->raw & ~EVTSEL_CODE ? 0 : general, event->raw,
                                   event->raw == 0x01c0 ? MIN_PERIOD_INSTRUCTIONS : 2};
    if (event->kind >= COUNT_OF(events))
        return (struct pmu_choice){0};

    /* On a general counter, code 013CH counts a slower clock than fixed counter 2 does. */
    const bool fixed_only =
        event->kind == EVENT_REF_CYCLES || pmu->missing_events & BIT(event->kind);

    return (struct pmu_choice){(fixed_only ? 0 : general) |
                                   (pmu->counters & events[event->kind].fixed),
                               events[event->kind].code, MIN_PERIOD};
}

static void configure(struct pmu *pmu, unsigned index, uint64_t code, uint32_t modes,
                      bool interrupt)
{
    struct pmu_counter *counter = &pmu->counter[index];

    if (index < PMU_FIXED0) {
        counter->select = event_select(code, modes, interrupt);
        wrmsr(counter->select_msr, counter->select);
        return;
    }

    const unsigned shift = 4 * (index - PMU_FIXED0);

    counter->select = (modes & EVENT_KERNEL ? FIXED_OS : 0) | (modes & EVENT_USER ? FIXED_USR : 0) |
                      (interrupt ? FIXED_PMI : 0);
    wrmsr(IA32_FIXED_CTR_CTRL,
          (rdmsr(IA32_FIXED_CTR_CTRL) & ~(UINT64_C(15) << shift)) | counter->select << shift);
}

static void start(struct pmu *pmu)
{
    wrmsr(IA32_PERF_GLOBAL_CTRL, pmu->active);
}

static void stop(struct pmu *pmu)
{
    (void)pmu;
    wrmsr(IA32_PERF_GLOBAL_CTRL, 0);
}

/* The status has bits that are no counter's, and KVM faults on an attempt to reset some. */
static uint64_t overflowed(struct pmu *pmu)
{
    const uint64_t status = rdmsr(IA32_PERF_GLOBAL_STATUS) & pmu->active;

    if (status)
        wrmsr(IA32_PERF_GLOBAL_OVF_CTRL, status);
    return status;
}

const struct pmu_ops intel_pmu = {
    .name = "intel",
    .probe = probe,
    .choose = choose,
    .configure = configure,
    .start = start,
    .stop = stop,
    .overflowed = overflowed,
    .arm = reload_counter,
};
