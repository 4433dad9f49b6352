#include "kernel/sample/rate.h"

#include "arch/x86/tsc.h"

#define REVIEW_SAMPLES 16
#define MAX_STRIKES    4  /* one slow NMI may be the host's doing */
#define MAX_STEP       16 /* by which a period may grow or shrink at once */

static void set_period(struct counter *c, uint64_t period)
{
    c->period = min_u64(max_u64(period, c->min_period), c->max_period);
    /* A fixed period can fall into step with a loop. -c asks for exactly that; -F does not. */
    c->dither = c->frequency && c->period >= 64 ? BIT(61 - __builtin_clzll(c->period)) - 1 : 0;
}

static void throttle(struct sampler *s, struct counter *c, uint64_t period)
{
    c->min_period = min_u64(period, c->max_period);
    c->info.throttled = true;
    s->throttles++;
    set_period(c, period);
}

void rate_init(struct sampler *s, struct counter *c, const struct event *event,
               const struct options *options, uint64_t min_period)
{
    const uint64_t frequency = options->frequency ? options->frequency : DEFAULT_FREQUENCY;
    const bool clock = event->kind == EVENT_CPU_CLOCK;
    const bool frequent = event->kind <= EVENT_REF_CYCLES; /* about one a TSC tick */
    const uint64_t guess = (clock ? NS_PER_SECOND : frequent ? tsc_hz : tsc_hz / 1024) / frequency;
    const uint64_t period = options->period ? options->period : guess;

    c->frequency = options->period || clock ? 0 : frequency;
    c->min_period = min_period;
    c->max_period = c->pmu->counter[c->index].max_period;
    if (c->frequency)
        c->max_period /= 2; /* room for the dither */
    c->countdown = c->window = 1;
    set_period(c, period);
    if (!c->frequency && period < min_period)
        throttle(s, c, min_period);
}

/* Returns whether the period is near enough to keep. Each change costs bytes in the log. */
static bool adapt(struct counter *c, uint64_t interval)
{
    const uint64_t wanted = scale_u64(c->period, tsc_hz / c->frequency, interval + 1);

    if (wanted > c->period - c->period / 8 && wanted < c->period + c->period / 8)
        return true;

    const uint64_t before = c->period;

    set_period(c, min_u64(max_u64(wanted, before / MAX_STEP), before * MAX_STEP));
    return c->period <= 2 * before && before <= 2 * c->period;
}

void rate_review(struct sampler *s, struct counter *c, uint64_t entered, uint64_t pc, bool overdue)
{
    const uint64_t cost = rdtsc() - entered, now = entered - s->held;
    const uint64_t interval = (now - c->reviewed_at) / c->window;

    /* The workload starves if NMIs take two thirds of the time. The way in and out of them is
     * hidden from us, and can be long under a hypervisor, so no progress is a sign too. */
    const bool starving =
        overdue || interval < cost + cost / 2 || (pc == c->reviewed_pc && interval < 3 * cost);
    bool settled = !starving;

    c->strikes = starving ? c->strikes + 1 : 0;
    if (c->strikes == MAX_STRIKES) {
        c->strikes = 0;
        throttle(s, c, 2 * c->period + 1);
    } else if (c->frequency && !starving) {
        settled = adapt(c, interval);
    }
    c->reviewed_at = now;
    c->reviewed_pc = pc;
    c->countdown = c->window = settled ? REVIEW_SAMPLES : starving ? REVIEW_SAMPLES / 2 : 1;
}
