/* Ending the machine. */
#pragma once

#include "lib/base.h"

/* Under QEMU's isa-debug-exit the process exits with 2 * status + 1. Without that device this
 * is ACPI's soft-off, and failing that a halt. Context: any. */
_Noreturn void power_off(uint8_t status);
