/* A one-shot timer raises an NMI on CPU 0, which sets the next one and passes the tick on to each
 * CPU that is at work. The schedule is kept on the TSC; the device only wakes us. */
#include "drivers/pmu/timer.h"

#include "arch/x86/apic.h"
#include "arch/x86/percpu.h"
#include "arch/x86/trap.h"
#include "drivers/ioapic.h"
#include "drivers/oneshot.h"

#define MIN_PERIOD_NS    1000
#define MAX_DELAY_NS     50000000
#define TRIAL_DELAY_NS   100000
#define TRIAL_TIMEOUT_NS (2 * NS_PER_SECOND) /* a busy host delivers late */
#define NEVER            UINT64_MAX

/* CPU 0's NMI owns the schedule. Any CPU may lengthen a period. */
static struct tick {
    _Atomic uint64_t period; /* ns; 0 if unused */
    uint64_t due;            /* TSC */
} ticks[2];

static struct listener {
    struct pmu *pmu;
    volatile bool started;
    _Atomic uint64_t pending; /* counters; CPU 0 sets them, and the CPU itself takes them */
    volatile uint64_t period, periods; /* the last sample tick stood for so many of that length */
} listeners[MAX_CPUS];

static const struct oneshot *device;
static uint64_t dither_state = 1;

static void note_nmi(const struct trap_frame *frame, void *argument)
{
    (void)frame;
    ++*(volatile uint32_t *)argument;
}

/* Several, because some hypervisors hold each tick back until the last one's EOI. */
static bool raises_nmis(const struct oneshot *candidate)
{
    static volatile uint32_t nmis;
    struct reference_clock unused;
    bool works = candidate->open(&unused);

    if (!works)
        return false;
    candidate->connect(true);
    nmi_set_handler(0, note_nmi, (void *)&nmis);
    ioapic_route_timer_as_nmi(cpus[0].apic_id);
    for (int i = 0; i < 3 && works; i++) {
        const uint64_t deadline = tsc_after(TRIAL_TIMEOUT_NS);

        nmis = 0;
        candidate->fire_in(TRIAL_DELAY_NS);
        while (!nmis && tsc_wait(deadline))
            ;
        works = nmis;
    }
    nmi_set_handler(0, NULL, NULL);
    if (!works)
        candidate->connect(false);
    return works;
}

const char *timer_find(bool prefer_pit)
{
    device = !prefer_pit && raises_nmis(&hpet_oneshot) ? &hpet_oneshot
             : raises_nmis(&pit_oneshot)               ? &pit_oneshot
                                                       : NULL;
    return device ? NULL : "neither the HPET nor the PIT raises NMIs";
}

static void set_device(void)
{
    const uint64_t due = min_u64(ticks[0].due, ticks[1].due), now = rdtsc();
    const uint64_t delay = due > now ? min_u64(tsc_to_ns(due - now), MAX_DELAY_NS) : 0;

    listeners[0].pmu->quiet_until = due;
    /* A little late, so that the TSC has got there too, though the two rates differ slightly. */
    device->fire_in(delay + delay / 256);
}

/* From 3/4 to 5/4 of the period, so as not to fall into step with the workload. */
static uint64_t dithered(uint64_t period)
{
    return period - period / 4 + xorshift(&dither_state) % (period / 2 + 1);
}

/* Moves a tick's schedule past `now`, and returns how many periods that took. */
static uint64_t advance(struct tick *tick, uint64_t period_ns, uint64_t now)
{
    if (now < tick->due)
        return 0;

    const uint64_t period = tsc_from_ns(period_ns), missed = (now - tick->due) / period;

    tick->due += missed * period + dithered(period);
    return missed + 1;
}

/* Returns whether any tick was due. */
static bool pass_on(uint64_t now)
{
    const uint64_t period = ticks[TIMER_SAMPLE].period;
    const uint64_t periods = advance(&ticks[TIMER_SAMPLE], period, now);
    const bool housekeeping =
        advance(&ticks[TIMER_HOUSEKEEPING], ticks[TIMER_HOUSEKEEPING].period, now);
    const uint64_t fired =
        (periods ? BIT(TIMER_SAMPLE) : 0) | (housekeeping ? BIT(TIMER_HOUSEKEEPING) : 0);

    FOR_EACH_CPU (cpu) {
        struct listener *l = &listeners[cpu];
        const uint64_t wanted = l->started ? l->pmu->active
                                : cpu == 0 ? BIT(TIMER_HOUSEKEEPING)
                                           : 0;

        if (!(fired & wanted))
            continue;
        if (periods) {
            l->period = period;
            l->periods = periods;
        }
        /* The figures first. Pairs with the exchange in overflowed(). */
        atomic_fetch_or_explicit(&l->pending, fired & wanted, memory_order_release);
        if (cpu != 0) {
            l->pmu->quiet_until = 0;
            lapic_send(cpus[cpu].apic_id, LAPIC_NMI);
        }
    }
    set_device();
    return fired;
}

void timer_run(void)
{
    for (size_t i = 0; i < COUNT_OF(ticks); i++)
        ticks[i].due = ticks[i].period ? tsc_after(dithered(ticks[i].period)) : NEVER;
    if (device)
        set_device();
}

static bool probe(struct pmu *pmu)
{
    pmu->counters = BIT(TIMER_SAMPLE); /* no event is placed on the other */
    pmu->counter[TIMER_SAMPLE].max_period = BIT(46);
    pmu->quiet_until = NEVER;
    listeners[cpu_index()].pmu = pmu;
    return device;
}

static struct pmu_choice choose(const struct pmu *pmu, const struct event *event)
{
    return (struct pmu_choice){event->kind == EVENT_CPU_CLOCK ? pmu->counters : 0, 0,
                               MIN_PERIOD_NS};
}

static void configure(struct pmu *pmu, unsigned counter, uint64_t code, uint32_t modes,
                      bool interrupt)
{
    (void)pmu, (void)counter, (void)code, (void)modes, (void)interrupt;
}

static void start(struct pmu *pmu)
{
    (void)pmu;
    listeners[cpu_index()].started = true;
}

static void stop(struct pmu *pmu)
{
    (void)pmu;
    listeners[cpu_index()].started = false;
}

static uint64_t overflowed(struct pmu *pmu)
{
    const uint32_t cpu = cpu_index();
    struct listener *l = &listeners[cpu];
    bool due = false;

    if (cpu != 0)
        pmu->quiet_until = NEVER;
    else if (pmu->quiet_until != NEVER) /* it is running */
        due = pass_on(rdtsc());

    const uint64_t fired = atomic_exchange_explicit(&l->pending, 0, memory_order_acq_rel);

    /* The CPU may have stopped while the tick was on its way. */
    const uint64_t wanted = l->started ? fired : fired & BIT(TIMER_HOUSEKEEPING);

    return !wanted && (due || fired) ? BIT(TIMER_ELSEWHERE) : wanted;
}

static void arm(struct pmu *pmu, unsigned counter, uint64_t period)
{
    (void)pmu;
    if (period > ticks[counter].period)
        ticks[counter].period = period;
}

/* A late tick stands for those that were missed. Past a few, the likelier cause is a host that
 * has suspended the whole machine, and that time is not the workload's. */
static void describe(struct pmu *pmu, unsigned counter, struct pmu_detail *detail)
{
    const struct listener *l = &listeners[cpu_index()];
    const uint64_t periods = l->periods;

    (void)pmu, (void)counter;
    detail->period = l->period;
    detail->weight = (uint32_t)min_u64(periods, SAMPLE_MAX_WEIGHT);
    detail->overdue = periods > SAMPLE_MAX_WEIGHT;
}

const struct pmu_ops timer_pmu = {
    .name = "timer",
    .probe = probe,
    .choose = choose,
    .configure = configure,
    .start = start,
    .stop = stop,
    .overflowed = overflowed,
    .arm = arm,
    .describe = describe,
};
