/* The NMI timer's schedule, on a fake device and a TSC of one tick a nanosecond. */
#define FAKE_HARDWARE

#include "arch/x86/apic.h"
#include "arch/x86/percpu.h"
#include "arch/x86/trap.h"
#include "drivers/ioapic.h"
#include "drivers/oneshot.h"
#include "drivers/pmu/timer.h"
#include "tests/unit/unit.h"

#define PERIOD 1000000

struct cpu cpus[MAX_CPUS] = {[1].apic_id = 5};
uint32_t cpu_count = 2;

static uint64_t now, alarm_at;
static uint32_t current_cpu, ipis, pulses_left[2], connected;
static nmi_handler *handler;
static void *handler_argument;
static struct pmu pmus[2];

uint64_t rdtsc(void)
{
    return now;
}

uint64_t tsc_from_ns(uint64_t ns)
{
    return ns;
}

uint64_t tsc_to_ns(uint64_t ticks)
{
    return ticks;
}

bool tsc_wait(uint64_t deadline)
{
    now += PERIOD;
    if (now >= alarm_at && pulses_left[connected]) {
        pulses_left[connected]--;
        handler(NULL, handler_argument);
    }
    return now < deadline;
}

uint32_t cpu_index(void)
{
    return current_cpu;
}

void nmi_set_handler(unsigned cpu, nmi_handler *function, void *argument)
{
    handler = function;
    handler_argument = argument;
}

void lapic_send(uint32_t apic_id, uint32_t command)
{
    assert_int_equal(apic_id, 5);
    assert_int_equal(command, LAPIC_NMI);
    ipis++;
}

void ioapic_route_timer_as_nmi(uint32_t apic_id)
{
    assert_int_equal(apic_id, 0);
}

static bool open_device(struct reference_clock *clock)
{
    return true;
}

static void connect_hpet(bool on)
{
    connected = !on;
}

static void connect_pit(bool on)
{
    connected = on;
}

static void fire_in(uint64_t ns)
{
    alarm_at = now + ns;
}

const struct oneshot hpet_oneshot = {"HPET", open_device, connect_hpet, fire_in};
const struct oneshot pit_oneshot = {"PIT", open_device, connect_pit, fire_in};

static uint64_t fired_on(uint32_t cpu)
{
    current_cpu = cpu;
    return timer_pmu.overflowed(&pmus[cpu]);
}

static void a_device_that_ticks_only_once_is_passed_over(void **state)
{
    pulses_left[0] = pulses_left[1] = 1;
    assert_non_null(timer_find(false));
    pulses_left[0] = 1;
    pulses_left[1] = 3;
    assert_null(timer_find(false));
    assert_int_equal(connected, 1);
}

static int start_both(void **state)
{
    pulses_left[0] = 3;
    timer_find(false);
    for (current_cpu = 0; current_cpu < 2; current_cpu++) {
        timer_pmu.probe(&pmus[current_cpu]);
        pmus[current_cpu].active = BIT(TIMER_SAMPLE);
        timer_pmu.arm(&pmus[current_cpu], TIMER_SAMPLE, PERIOD);
        timer_pmu.start(&pmus[current_cpu]);
    }
    ipis = 0;
    timer_run();
    return 0;
}

static void ticks_keep_their_rate_and_reach_the_cpus_at_work(void **state)
{
    const uint64_t began = now;

    for (int i = 0; i < 10000; i++) {
        assert_int_equal(fired_on(0), 0); /* a stray NMI */
        now = alarm_at;
        assert_int_equal(fired_on(0), BIT(TIMER_SAMPLE));
        assert_int_equal(fired_on(1), i < 4000 ? BIT(TIMER_SAMPLE) : 0);
        if (i == 3999)
            timer_pmu.stop(&pmus[1]);
    }
    assert_int_equal(ipis, 4000);
    /* The dither's deviation is 14% of a period, so 0.14% of the whole. */
    assert_in_range((now - began) / PERIOD, 9930, 10070);
}

static void a_late_tick_stands_for_those_missed(void **state)
{
    struct pmu_detail detail;

    now = alarm_at + 2 * PERIOD;
    assert_int_equal(fired_on(0), BIT(TIMER_SAMPLE));
    timer_pmu.describe(&pmus[0], TIMER_SAMPLE, &detail);
    assert_int_equal(detail.weight, 3);
    assert_false(detail.overdue);

    now = alarm_at + 1000 * (uint64_t)PERIOD;
    fired_on(0);
    timer_pmu.describe(&pmus[0], TIMER_SAMPLE, &detail);
    assert_int_equal(detail.weight, SAMPLE_MAX_WEIGHT);
    assert_true(detail.overdue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_device_that_ticks_only_once_is_passed_over),
        cmocka_unit_test_setup(ticks_keep_their_rate_and_reach_the_cpus_at_work, start_both),
        cmocka_unit_test_setup(a_late_tick_stands_for_those_missed, start_both),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
