#include "drivers/power.h"

#include "arch/x86/acpi.h"
#include "arch/x86/cpu.h"

#define DEBUG_EXIT_PORT 0xf4

/* ACPI specification, "PM1 Control Registers". */
#define SLP_TYP_SHIFT 10
#define SLP_EN        (1u << 13)

void power_off(uint8_t status)
{
    outb(DEBUG_EXIT_PORT, status);
    if (machine.pm1a_control)
        outw(machine.pm1a_control, (uint16_t)((machine.soft_off & 7u) << SLP_TYP_SHIFT | SLP_EN));
    cpu_halt_forever();
}
