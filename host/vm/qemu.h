/* VM in the synopsis, and the QEMU command that it stands for. */
#pragma once

#include "host/vm/boot.h"

struct vm {
    bool kvm;
    bool may_fall_back; /* KVM was our choice, and TCG will do if it fails */
    bool deterministic, dry_run;
    uint32_t cpus;
    uint64_t memory;              /* bytes */
    double timeout;               /* seconds, or 0 */
    const char *qemu, *cpu_model; /* the model may be NULL */
    char **extra;                 /* may be NULL */
};

extern const GOptionEntry vm_flags[];

/* The VM of the flags that were parsed. Bad ones are usage errors. */
struct vm vm_from_flags(void);

/* The serial port is QEMU's standard input and output. `initrd` is a path, or NULL. Dies if there
 * is no QEMU, or the boot cannot fit the memory. g_strfreev() it. */
char **qemu_command(const struct vm *vm, const struct boot *boot, const char *initrd);
