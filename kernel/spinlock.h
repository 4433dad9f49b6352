/* A lock that keeps interrupts off while it is held. Never take one in an NMI. */
#pragma once

#include <stdatomic.h>

#include "arch/x86/cpu.h"

struct spinlock {
    atomic_bool taken;
    bool interrupts_were_on;
};

static inline void spin_lock(struct spinlock *lock)
{
    const bool were_on = interrupts_disable();

    /* Pairs with the release in spin_unlock(). */
    while (atomic_exchange_explicit(&lock->taken, true, memory_order_acquire))
        cpu_relax();
    lock->interrupts_were_on = were_on;
}

static inline void spin_unlock(struct spinlock *lock)
{
    const bool were_on = lock->interrupts_were_on;

    atomic_store_explicit(&lock->taken, false, memory_order_release);
    interrupts_restore(were_on);
}
