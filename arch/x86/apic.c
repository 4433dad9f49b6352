#include "arch/x86/apic.h"

#include "arch/x86/paging.h"
#include "arch/x86/trap.h"

#define APIC_BASE_EXTD BIT(10)
#define APIC_BASE_EN   BIT(11)
#define SVR_ENABLE     (1u << 8)
#define ICR_PENDING    (1u << 12)
#define ICR_ASSERT     (1u << 14)

/* An IPI leaves within microseconds, and each poll takes far more than a nanosecond. */
#define ICR_MAX_POLLS 1000000

volatile uint32_t *lapic_registers;

bool lapic_choose_mode(bool prefer_xapic)
{
    const struct cpuid features = cpuid(1, 0);

    if (!(features.edx & BIT(9)))
        return false;

    const uint64_t base = rdmsr(IA32_APIC_BASE);

    if (!(base & APIC_BASE_EXTD) && (prefer_xapic || !(features.ecx & BIT(21))))
        lapic_registers = virtual_of(base & PTE_ADDRESS);
    return true;
}

uint32_t lapic_enable(void)
{
    const uint64_t base = rdmsr(IA32_APIC_BASE) | APIC_BASE_EN;

    wrmsr(IA32_APIC_BASE, base); /* from disabled, x2APIC mode is reached only through xAPIC */
    if (!lapic_registers)
        wrmsr(IA32_APIC_BASE, base | APIC_BASE_EXTD);

    /* First, because a disabled APIC keeps every LVT entry masked. */
    lapic_write(LAPIC_SVR, SVR_ENABLE | VECTOR_SPURIOUS);
    lapic_write(LAPIC_TPR, 0);
    lapic_write(LAPIC_LVT_TIMER, LAPIC_LVT_MASKED);
    lapic_write(LAPIC_LVT_LINT0, LAPIC_LVT_MASKED);
    lapic_write(LAPIC_LVT_LINT1, LAPIC_NMI);
    return lapic_read(LAPIC_ID) >> (lapic_registers ? 24 : 0);
}

static void wait_until_sent(void)
{
    for (uint32_t i = 0; i < ICR_MAX_POLLS && lapic_read(LAPIC_ICR_LOW) & ICR_PENDING; i++)
        cpu_relax();
}

void lapic_send(uint32_t apic_id, uint32_t command)
{
    if (!lapic_registers) {
        /* This WRMSR does not wait for earlier stores. Pairs with the receiver's interrupt. */
        __asm__ volatile("mfence; lfence" : : : "memory");
        wrmsr(X2APIC_MSR(LAPIC_ICR_LOW), (uint64_t)apic_id << 32 | ICR_ASSERT | command);
        return;
    }

    /* We may have interrupted a sender between its two writes, so put its destination back. */
    const uint32_t interrupted = lapic_read(LAPIC_ICR_HIGH);

    __asm__ volatile("" : : : "memory");
    wait_until_sent();
    lapic_write(LAPIC_ICR_HIGH, apic_id << 24);
    lapic_write(LAPIC_ICR_LOW, ICR_ASSERT | command);
    wait_until_sent();
    lapic_write(LAPIC_ICR_HIGH, interrupted);
}
