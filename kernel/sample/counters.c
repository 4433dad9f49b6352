#include "kernel/sample/counters.h"

#include "arch/x86/smp.h"
#include "arch/x86/tsc.h"
#include "drivers/pmu/timer.h"
#include "kernel/log.h"
#include "kernel/run.h"
#include "kernel/sample/rate.h"

#define HOUSEKEEPING_NS 25000000

static struct event events[MAX_EVENTS];
static uint32_t event_count;
static const char *pmu_failure[MAX_CPUS];
static const char *timer_failure;

static void find_sources(void *use_pmu)
{
    struct sampler *s = this_sampler();

    if (use_pmu)
        pmu_failure[cpu_index()] = pmu_find(&s->core.pmu);
    s->timer.pmu.ops = &timer_pmu;
    timer_pmu.probe(&s->timer.pmu);
}

static const char *first_pmu_failure(void)
{
    FOR_EACH_CPU (cpu)
        if (pmu_failure[cpu])
            return pmu_failure[cpu];
    return NULL;
}

static void place(struct sampler *s, uint32_t number, const struct options *options,
                  struct record_event *described)
{
    const struct event *event = &events[number];
    const bool clock = event->kind == EVENT_CPU_CLOCK;
    struct source *source = clock ? &s->timer : &s->core;
    const char *failure = clock ? timer_failure : first_pmu_failure();

    if (failure)
        run_fail("cannot sample %s: %s", event->name, failure);

    struct pmu *pmu = &source->pmu;
    const struct pmu_choice choice = pmu->ops->choose(pmu, event);
    const uint64_t free = choice.counters & ~pmu->active;

    if (!free)
        run_fail("cannot sample %s: %s", event->name,
                 choice.counters ? "no counter is left for it" : "this PMU has no such event");

    struct counter *c = &s->counters[number];

    *c = (struct counter){.pmu = pmu,
                          .index = 63 - (uint32_t)__builtin_clzll(free), /* fixed ones first */
                          .modes = event->modes,
                          .info = {.event = (uint8_t)number, .weight = 1}};
    rate_init(s, c, event, options, choice.min_period);
    if (options->period > c->max_period)
        run_fail("cannot sample %s: its longest period is %lu", event->name, c->max_period);
    source->counter[c->index] = c;
    pmu->active |= BIT(c->index);
    pmu->ops->configure(pmu, c->index, choice.code, event->modes, true);
    pmu->ops->arm(pmu, c->index, c->period);
    described->config = choice.code;
}

struct placement {
    const struct options *options;
    struct record_run *run;
};

static void place_all(void *argument)
{
    const struct placement *p = argument;
    struct sampler *s = this_sampler();
    const uint64_t *core = &s->core.pmu.active;

    for (uint32_t i = 0; i < event_count; i++)
        place(s, i, p->options, &p->run->events[i]);
    s->freeze = *core & (*core - 1);

    /* Elsewhere than on CPU 0 the tick only picks up an overflow whose PMI was lost. */
    if (cpu_index() == 0 || *core)
        s->timer.pmu.active |= BIT(TIMER_HOUSEKEEPING);
    timer_pmu.arm(&s->timer.pmu, TIMER_HOUSEKEEPING, HOUSEKEEPING_NS);
}

static bool needs_pmu(const struct options *options)
{
    for (uint32_t i = 0; i < options->event_count; i++)
        if (options->events[i].kind != EVENT_CPU_CLOCK)
            return true;
    return options->event_count == 0;
}

static void choose_events(const struct options *options, struct record_run *run)
{
    const char *fallback = options->event_count ? NULL : first_pmu_failure();
    const struct bytes name = bytes_of(fallback ? "cpu-clock" : "cycles");

    if (fallback && timer_failure)
        run_fail("there is nothing to sample with: %s, and %s", fallback, timer_failure);
    if (fallback)
        run->fallback = bytes_of(fallback);
    event_parse((const char *)name.data, name.size, &events[0]);
    for (uint32_t i = 0; i < options->event_count; i++)
        events[i] = options->events[i];

    run->event_count = event_count = options->event_count ? options->event_count : 1;
    for (uint32_t i = 0; i < event_count; i++)
        run->events[i] = (struct record_event){
            .name = bytes_of(events[i].name),
            .modes = events[i].modes,
            .period = options->period,
            .frequency =
                options->period || options->frequency ? options->frequency : DEFAULT_FREQUENCY,
        };
}

void counters_open(const struct options *options, struct record_run *run)
{
    /* The PMU first: no late tick of the timer's trial can then pass for a PMI. */
    smp_run(find_sources, needs_pmu(options) ? run : NULL);
    timer_failure = timer_find(options->prefer_pit);
    choose_events(options, run);
    smp_run(place_all, &(struct placement){options, run});

    const struct sampler *s = this_sampler();

    run->source = bytes_of(s->core.pmu.active ? s->core.pmu.ops->name : timer_pmu.name);
    if (timer_failure)
        log_notice("%s, so this run cannot be stopped before it ends", timer_failure);
}
