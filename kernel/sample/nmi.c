/* Nothing here waits, locks, allocates, faults or touches the UART. */
#include "kernel/sample/nmi.h"

#include "arch/x86/cpu.h"
#include "arch/x86/smp.h"
#include "drivers/pmu/timer.h"
#include "kernel/sample/drain.h"
#include "kernel/sample/multiplex.h"
#include "kernel/sample/rate.h"
#include "kernel/sample/record.h"
#include "kernel/sample/tally.h"

static void (*keep_house)(const struct trap_frame *frame);

/* A PMI can skid across a change of mode. The event happened on the side that was counting, so
 * the sample belongs at the crossing. Returns false if that cannot be found. */
static bool undo_skid(const struct sample_task *task, const struct trap_frame *frame,
                      struct trap_frame *crossing)
{
    if (!from_user(frame))
        return task->user_root &&
               entry_user_registers(frame, task->stack_low, task->stack_top, crossing);
    *crossing = (struct trap_frame){.rip = (uint64_t)return_to_user, .cs = KERNEL_CS};
    return true;
}

/* Returns whether the source cannot keep up. */
static bool record_described(struct sampler *s, struct counter *c, const struct trap_frame *frame,
                             uint64_t now)
{
    uint64_t extra[SAMPLE_MAX_EXTRA];
    struct pmu_detail detail = {frame->rip, c->sample.period, .weight = 1, .extra = extra};
    union ring_info info = c->sample.info;
    struct trap_frame crossing;

    c->pmu->ops->describe(c->pmu, c->index, &detail);

    /* An address of the source's own may be from before a change of mode. */
    const bool user =
        detail.pc == frame->rip || !s->task->user_root ? from_user(frame) : (int64_t)detail.pc > 0;

    if (user != from_user(frame))
        frame = undo_skid(s->task, frame, &crossing) ? &crossing : NULL;
    if (!frame || (!detail.pc && detail.extra_kind) || (user ? 3 : 0) == c->unwanted_ring)
        return detail.overdue;
    info.weight = (uint8_t)detail.weight;
    info.extra_kind = detail.extra_kind;
    info.extra_count = detail.extra_count;
    sample_record_any(s, frame, &(struct ring_sample){detail.pc, now, detail.period, info, extra});
    c->sample.info.throttled = false;
    return detail.overdue;
}

static inline void record_plain(struct sampler *s, struct counter *c,
                                const struct trap_frame *frame)
{
    c->sample.pc = frame->rip;
    sample_record(s, frame, &c->sample);
    c->sample.info.throttled = false;
}

static __attribute__((noinline)) void record_skidded(struct sampler *s, struct counter *c,
                                                     const struct trap_frame *frame)
{
    struct trap_frame crossing;

    if (undo_skid(s->task, frame, &crossing))
        record_plain(s, c, &crossing);
}

/* `c->sample.time` is when the NMI began. */
static inline void record_counted(struct sampler *s, struct counter *c,
                                  const struct trap_frame *frame)
{
    if (LIKELY((frame->cs & 3) != c->unwanted_ring))
        record_plain(s, c, frame);
    else
        record_skidded(s, c, frame);
}

static void take_sample(struct sampler *s, struct counter *c, const struct trap_frame *frame,
                        uint64_t now)
{
    bool overdue = false;

    c->sample.time = now;
    if (c->pmu->ops->describe)
        overdue = record_described(s, c, frame, now);
    else
        record_counted(s, c, frame);
    if (--c->countdown == 0)
        rate_review(s, c, frame->rip, overdue);
    /* Last, so that a counter of ring 0 sees as little of this handler as it can. */
    c->pmu->ops->arm(c->pmu, c->index, rate_next(c));
}

static bool serve_pmu(struct sampler *s, struct source *source, const struct trap_frame *frame,
                      uint64_t now)
{
    const uint64_t fired = source->pmu.active ? source->pmu.ops->overflowed(&source->pmu) : 0;

    FOR_EACH_BIT (i, fired)
        take_sample(s, source->counter[i], frame, now);
    return fired;
}

static bool serve_timer(struct sampler *s, const struct trap_frame *frame, uint64_t now)
{
    const uint64_t fired = timer_pmu.overflowed(&s->timer.pmu);

    if (fired && !s->counting)
        tally_rescues(s, now);
    if (fired & BIT(TIMER_SAMPLE))
        take_sample(s, s->timer.counter[TIMER_SAMPLE], frame, now);
    if (fired & BIT(TIMER_HOUSEKEEPING) && !s->holds && s->core_count) {
        tally_tick(s, frame, now);
        if (s->multiplexing)
            multiplex_rotate(s);
    }
    if (fired & BIT(TIMER_HOUSEKEEPING) && s == samplers[0])
        drain_on_schedule(now);
    /* An NMI with no cause may be the one that log_unlock() raises for a stop that had to wait. */
    if (s == samplers[0] && (!fired || fired & BIT(TIMER_HOUSEKEEPING)))
        keep_house(frame);
    return fired;
}

/* The counters stand still meanwhile, so that none counts another's sample, or the tick.
 * Returns whether the NMI had a cause. */
static __attribute__((noinline)) bool serve_all(struct sampler *s, const struct trap_frame *frame,
                                                uint64_t now)
{
    struct pmu *core = &s->core.pmu;
    const bool freeze = s->core_count && !s->holds;
    const bool freeze_ibs = s->ibs.pmu.active && s->counter_count > 1 && !s->holds;
    bool claimed = false;

    if (freeze)
        core->ops->stop(core);
    if (freeze_ibs)
        ibs_pmu.stop(&s->ibs.pmu);
    if (!s->counting) {
        claimed |= serve_pmu(s, &s->core, frame, now);
        claimed |= serve_pmu(s, &s->ibs, frame, now);
    }
    if (!claimed || now >= s->timer.pmu.quiet_until)
        claimed |= serve_timer(s, frame, now);
    if (freeze_ibs)
        ibs_pmu.start(&s->ibs.pmu);
    if (freeze)
        core->ops->start(core);
    return claimed;
}

/* An NMI that finds nothing to do is normal: the one before may have served its overflow. */
static __attribute__((noinline)) void on_nmi(const struct trap_frame *frame, void *argument)
{
    struct sampler *s = argument;

    if (!serve_all(s, frame, rdtsc()))
        s->stray_nmis++;
}

/* For one counter, and perhaps the timer. Every instruction here is paid for with each sample. */
static __attribute__((flatten)) void on_nmi_of_one_counter(const struct trap_frame *frame,
                                                           void *argument)
{
    struct sampler *s = argument;
    struct counter *c = &s->counters[0];

    c->sample.time = rdtsc();
    if (UNLIKELY(!shortcut_overflowed(&s->shortcut))) {
        on_nmi(frame, s);
        return;
    }
    record_counted(s, c, frame);
    if (UNLIKELY(--c->countdown == 0))
        rate_review(s, c, frame->rip, false);
    shortcut_arm(&s->shortcut, rate_next(c));
    if (UNLIKELY(c->sample.time >= s->timer.pmu.quiet_until))
        serve_all(s, frame, c->sample.time);
}

static void take_nmis(void *unused)
{
    struct sampler *s = this_sampler();
    const bool one = s->core_count == 1 && !s->counting && !s->ibs.pmu.active &&
                     pmu_shortcut(&s->core.pmu, s->counters[0].index, &s->shortcut);

    (void)unused;
    nmi_set_handler(cpu_index(), one ? on_nmi_of_one_counter : on_nmi, s);
}

void nmi_open(const struct options *options, void (*housekeeping)(const struct trap_frame *frame))
{
    record_init(options);
    keep_house = housekeeping;
    smp_run(take_nmis, NULL);
}
