/* Starting the other CPUs, running a function on them, and idling. */
#pragma once

#include "arch/x86/percpu.h"

/* Starts the CPU with this APIC ID as number `cpu_count`, whose IST stacks must be set, and
 * counts it in. `trampoline` is a free page below 1 MiB. Returns false if it never answers.
 * Context: boot CPU, while low memory is still mapped at 0. */
bool smp_start(uint32_t apic_id, uint64_t stack_top, uint64_t trampoline);

/* Runs `function` on every CPU at once, this one included, and waits for all. The others run it
 * with interrupts off. Context: CPU 0, while the others have nothing else to run. */
void smp_run(void (*function)(void *), void *argument);

/* Whether CPUs that neither halt nor pause all get to run. An emulator that runs them one at a
 * time may starve some. Context: as smp_run(). */
bool smp_is_fair(void);

/* Halts until an interrupt has been handled. Called with interrupts off, and returns so: check
 * for work, then call this, and no smp_wake() can be missed. */
void smp_idle(void);

/* Ends a CPU's smp_idle(). Context: any, NMI included. */
void smp_wake(uint32_t cpu);

/* Called from trampoline.asm. */
_Noreturn void smp_secondary_main(void);
