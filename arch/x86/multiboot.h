/* What the loader tells us, the same for Multiboot 1 and 2. */
#pragma once

#include "lib/base.h"

#define BOOT_MAX_RANGES       256
#define BOOT_MAX_COMMAND_LINE (32 * KIB)

struct memory_range {
    uint64_t start, end; /* physical */
};

struct boot_info {
    char command_line[BOOT_MAX_COMMAND_LINE];
    bool path_first; /* this loader puts the image's path before the options */
    struct memory_range ram[BOOT_MAX_RANGES];
    uint32_t ram_count;
    struct memory_range acpi[8]; /* where the firmware keeps its tables */
    uint32_t acpi_count;
    struct memory_range module; /* the initrd; empty if there is none */
    uint8_t rsdp[36];           /* ACPI's root pointer, or zeros if the loader gave none */
};

/* Copies it all out of the loader's memory, but for the module. Returns NULL, or what is wrong. */
const char *multiboot_read(uint32_t magic, uint32_t address, struct boot_info *boot);
