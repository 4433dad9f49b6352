#include "kernel/sample/tally.h"

#include "kernel/log.h"
#include "kernel/sample/rate.h"

/* One stall proves nothing of an event of ring 3, which two tasks may have been about to enter. */
#define STALLS_TO_FREEZE 2

/* Now and then a PMI and a tick are one NMI. */
#define RESCUES_TO_SILENCE 16

/* No code runs without these. */
static bool is_steady(const struct event *event)
{
    return event->kind == EVENT_CYCLES || event->kind == EVENT_INSTRUCTIONS ||
           event->kind == EVENT_REF_CYCLES;
}

/* Puts the counter to work, as it is if that can be done from ring 0. If not, it is set to count
 * there for the while: its own event, or cycles in place of one that cannot be caused. */
static bool responds(const struct sampler *s, const struct counter *c)
{
    static const struct event cycles = {.kind = EVENT_CYCLES};
    struct pmu *pmu = c->pmu;
    const bool raw = c->event->kind == EVENT_RAW;
    const struct pmu_choice stand_in = raw ? pmu->ops->choose(pmu, &cycles) : c->choice;

    if (!raw && c->event->modes & EVENT_KERNEL)
        return pmu_moves(pmu, c->index);
    if (!(stand_in.counters & BIT(c->index)))
        return true;
    pmu->ops->configure(pmu, c->index, stand_in.code, EVENT_KERNEL, false);

    const bool moved = pmu_moves(pmu, c->index);

    pmu->ops->configure(pmu, c->index, c->choice.code, c->event->modes, !s->counting);
    return moved;
}

/* Returns whether it has moved since the last time. */
static bool collect(const struct sampler *s, struct counter *c)
{
    const uint64_t value = pmu_read(c->pmu, c->index), samples = rate_overflows(c);
    const bool moved = value != c->seen_value || samples != c->seen_samples;

    c->seen_samples = samples;
    if (s->counting) {
        c->total += value;
        pmu_write(c->pmu, c->index, 0);
    } else {
        c->seen_value = value;
    }
    c->has_moved |= moved;
    c->stalls = moved ? 0 : c->stalls + 1;
    return moved;
}

static void advance_clock(struct sampler *s, uint64_t tsc)
{
    const uint64_t clock = max_u64(s->clock, tsc - s->held);

    for (struct counter *c = s->counters; c < s->counters + s->core_count; c++)
        if (c->index == UNPLACED)
            c->waited += clock - s->clock;
    s->clock = clock;
}

void tally_tick(struct sampler *s, const struct trap_frame *frame, uint64_t now)
{
    const uint64_t user_pc = from_user(frame) ? frame->rip : 0;
    /* Ring 0 has run for certain: the way into this NMI is there. */
    const uint32_t modes_run =
        EVENT_KERNEL | (user_pc && s->ticked_pc && user_pc != s->ticked_pc ? EVENT_USER : 0);

    advance_clock(s, now);
    s->ticked_pc = user_pc;
    FOR_EACH_BIT (i, s->core.pmu.active) {
        struct counter *c = s->core.counter[i];

        if (collect(s, c) || c->frozen)
            continue;
        if (is_steady(c->event) && c->event->modes & modes_run)
            c->frozen = c->stalls >= STALLS_TO_FREEZE;
        else if ((c->stalls & (c->stalls - 1)) == 0) /* ever more seldom, for a rare event */
            c->frozen = !responds(s, c);
    }
}

/* A counter of ring 0 can overflow on the way into every tick, but its PMI then follows, stray. */
void tally_rescues(struct sampler *s, uint64_t now)
{
    for (struct counter *c = s->counters; c < s->counters + s->core_count; c++) {
        if (c->sample.time != now)
            continue;

        const bool in_a_row =
            rate_overflows(c) == c->rescued_overflow + 1 && s->stray_nmis == c->strays_then;

        c->rescues = in_a_row ? c->rescues + 1 : 1;
        c->rescued_overflow = rate_overflows(c);
        c->strays_then = s->stray_nmis;
        c->silent |= c->rescues == RESCUES_TO_SILENCE;
    }
}

void tally_close(struct sampler *s)
{
    advance_clock(s, s->held_at);
    FOR_EACH_BIT (i, s->core.pmu.active) {
        struct counter *c = s->core.counter[i];

        collect(s, c);
        c->frozen |= !responds(s, c);
    }
}

static void name_failure(uint32_t number)
{
    const struct event *event = samplers[0]->counters[number].event;
    const char *results = samplers[0]->counting ? "count" : "samples";
    uint64_t frozen = 0, silent = 0, running = 0;
    bool moved = false;

    FOR_EACH_CPU (cpu) {
        const struct counter *c = &samplers[cpu]->counters[number];

        frozen |= c->frozen ? BIT(cpu) : 0;
        silent |= c->silent ? BIT(cpu) : 0;
        moved |= c->has_moved;
        running += samplers[cpu]->clock - c->waited;
    }
    if (silent)
        log_notice("%s: its interrupts stopped on CPU %d%s while it still counted, so its samples "
                   "fell short",
                   event->name, __builtin_ctzll(silent),
                   silent & (silent - 1) ? " and others" : "");
    if (frozen && moved)
        log_notice("%s: its counter froze on CPU %d%s, so its %s fell short; a host that needs the "
                   "counter can take it away",
                   event->name, __builtin_ctzll(frozen), frozen & (frozen - 1) ? " and others" : "",
                   results);
    else if (frozen)
        log_notice("%s is dead: it counts nothing even when it is caused", event->name);
    else if (!running && samplers[0]->multiplexing)
        log_notice("%s never had a counter: the run ended before its turn came", event->name);
    else if (!moved && event->kind == EVENT_RAW)
        log_notice("%s counted nothing on a counter that works: either it never happened, or this "
                   "PMU has no such event",
                   event->name);
}

void tally_name_failures(void)
{
    for (uint32_t i = 0; i < samplers[0]->core_count; i++)
        name_failure(i);
}

void tally_send(uint32_t cpu)
{
    const struct sampler *s = samplers[cpu];

    for (const struct counter *c = s->counters; c < s->counters + s->counter_count; c++) {
        const bool time = s->counting && c->event->kind == EVENT_CPU_CLOCK;
        struct wire w = log_draft(RECORD_COUNT);

        wire_count(&w, &(struct record_count){
                           .event = c->sample.info.event,
                           .cpu = cpu,
                           .value = time ? tsc_to_ns(s->clock) : c->total,
                           .enabled = s->clock >> log_clock_shift,
                           .running = (s->clock - c->waited) >> log_clock_shift,
                           .flags = c->frozen ? COUNT_FROZEN : 0,
                       });
        log_send(log_finish(&w));
    }
}
