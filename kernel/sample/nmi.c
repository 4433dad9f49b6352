/* Nothing here waits, locks, allocates, faults or touches the UART. */
#include "kernel/sample/nmi.h"

#include "arch/x86/cpu.h"
#include "arch/x86/smp.h"
#include "drivers/pmu/timer.h"
#include "kernel/sample/drain.h"
#include "kernel/sample/rate.h"
#include "kernel/sample/record.h"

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

static void take_sample(struct sampler *s, struct counter *c, const struct trap_frame *frame,
                        uint64_t now)
{
    struct pmu *pmu = c->pmu;
    struct pmu_detail detail = {.period = c->period, .weight = 1};
    struct trap_frame crossing;
    bool wanted = c->modes & (from_user(frame) ? EVENT_USER : EVENT_KERNEL);

    if (pmu->ops->describe) {
        pmu->ops->describe(pmu, c->index, &detail);
    } else if (!wanted && undo_skid(s->task, frame, &crossing)) {
        frame = &crossing;
        wanted = true;
    }
    if (wanted) {
        c->info.weight = (uint8_t)detail.weight;
        sample_record(s, frame,
                      &(struct ring_sample){frame->rip, now, detail.period, c->info, NULL});
        c->info.throttled = false;
    }
    if (--c->countdown == 0)
        rate_review(s, c, now, frame->rip, detail.overdue);
    /* Last, so that a counter of ring 0 sees as little of this handler as it can. */
    pmu->ops->arm(pmu, c->index, rate_next(s, c));
}

static bool serve_core(struct sampler *s, const struct trap_frame *frame, uint64_t now)
{
    struct pmu *pmu = &s->core.pmu;
    const bool freeze = s->freeze && !s->holds;

    if (!pmu->active)
        return false;
    if (freeze)
        pmu->ops->stop(pmu);

    const uint64_t fired = pmu->ops->overflowed(pmu);

    FOR_EACH_BIT (i, fired)
        take_sample(s, s->core.counter[i], frame, now);
    if (freeze)
        pmu->ops->start(pmu);
    return fired;
}

static bool serve_timer(struct sampler *s, const struct trap_frame *frame, uint64_t now)
{
    const uint64_t fired = timer_pmu.overflowed(&s->timer.pmu);

    if (fired & BIT(TIMER_SAMPLE))
        take_sample(s, s->timer.counter[TIMER_SAMPLE], frame, now);
    if (fired & BIT(TIMER_HOUSEKEEPING) && s == samplers[0])
        drain_on_schedule(now);
    if (s == samplers[0] && fired != BIT(TIMER_SAMPLE))
        keep_house(frame);
    return fired;
}

/* An NMI that finds nothing to do is normal: the one before may have served its overflow. */
static void on_nmi(const struct trap_frame *frame, void *argument)
{
    struct sampler *s = argument;
    const uint64_t now = rdtsc();
    const bool claimed = serve_core(s, frame, now);

    if (claimed && now < s->timer.pmu.quiet_until)
        return;
    if (!serve_timer(s, frame, now) && !claimed)
        s->stray_nmis++;
}

static void take_nmis(void *unused)
{
    (void)unused;
    nmi_set_handler(cpu_index(), on_nmi, this_sampler());
}

void nmi_open(const struct options *options, void (*housekeeping)(const struct trap_frame *frame))
{
    record_init(options);
    keep_house = housekeeping;
    smp_run(take_nmis, NULL);
}
