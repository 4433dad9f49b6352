/* WORK in the synopsis: what the VM is to run. */
#pragma once

#include "host/vm/boot.h"

extern const GOptionEntry work_flags[];

/* Gives `boot` its image, arguments and initrd, from the flags that were parsed and the words
 * after them. With neither, it is the stock image's own example. Dies if it cannot. */
void work_prepare(struct boot *boot, char **operands);
