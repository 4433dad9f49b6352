/* The vendors' own names for events, from libpfm4. They are encoded for the CPU that the VM shows
 * its guest, which need not be the host's. */
#pragma once

#include "host/vm/console.h"

/* The kernel's form of one event of -e. For a name that the kernel does not know but some vendor
 * does, this boots the VM of the parsed flags to learn its CPU, and dies if that lacks the event.
 * Any other name comes back as it is. g_free() it. */
char *vendor_resolve(const char *name);

/* Prints the events of the CPU that `list` describes, or a comment on why there are none. */
void vendor_list(const struct console *list, FILE *out);
