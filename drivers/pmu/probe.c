/* Chooses a driver, and puts its PMU to the test. Hypervisors offer counters that fault, that
 * read as zero, that keep a value but never move, and that move but never interrupt. */
#include "arch/x86/percpu.h"
#include "arch/x86/trap.h"
#include "arch/x86/tsc.h"
#include "drivers/pmu/pmu.h"

#define TRIAL_PERIOD 20000 /* cycles */
#define TRIAL_WAITS  4000  /* calls of tsc_wait(), each of well over 100 cycles */

static const struct pmu_ops *const families[] = {&intel_pmu, &amd_pmu};

struct trial {
    struct pmu *pmu;
    const char *failure;
    volatile bool interrupted;
};

static void note_nmi(const struct trap_frame *frame, void *argument)
{
    (void)frame;
    ((struct trial *)argument)->interrupted = true;
}

static const char *try_counter(struct trial *trial)
{
    static const struct event cycles = {.kind = EVENT_CYCLES};
    struct pmu *pmu = trial->pmu;
    const struct pmu_choice choice = pmu->ops->choose(pmu, &cycles);

    if (!choice.counters)
        return "the PMU has no counter for cycles";

    const unsigned index = (unsigned)__builtin_ctzll(choice.counters);
    const struct pmu_counter *counter = &pmu->counter[index];
    const uint64_t loaded = -(uint64_t)TRIAL_PERIOD & counter->mask;

    pmu->active = BIT(index);
    pmu->ops->configure(pmu, index, choice.code, EVENT_KERNEL, true);
    pmu->ops->arm(pmu, index, TRIAL_PERIOD);
    if ((rdmsr(counter->count_msr) & counter->mask) != loaded)
        return "the counters do not keep what is written to them";

    pmu->ops->start(pmu);
    for (unsigned i = 0; i < TRIAL_WAITS && !trial->interrupted; i++)
        tsc_wait(0);
    pmu->ops->stop(pmu);
    if ((rdmsr(counter->count_msr) & counter->mask) == loaded)
        return "the counters do not count";
    if (!pmu->ops->overflowed(pmu))
        return "the counters count, but do not overflow";
    return trial->interrupted ? NULL : "the counters count, but their interrupt never arrives";
}

static void run_trial(void *argument)
{
    struct trial *trial = argument;

    for (size_t i = 0; i < COUNT_OF(families); i++) {
        *trial->pmu = (struct pmu){.ops = families[i]};
        if (families[i]->probe(trial->pmu)) {
            trial->failure = try_counter(trial);
            return;
        }
    }
    trial->failure = "CPUID advertises no performance counters";
}

const char *pmu_find(struct pmu *pmu)
{
    struct trial trial = {.pmu = pmu};

    nmi_set_handler(cpu_index(), note_nmi, &trial);
    if (!trap_guard(run_trial, &trial))
        trial.failure = "the counters' registers fault on access";
    nmi_set_handler(cpu_index(), NULL, NULL);
    pmu->active = 0;
    return trial.failure;
}
