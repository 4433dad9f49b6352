/* Compiles a binary's call frame information into the table that `--call-graph cfi` uses in the
 * guest (lib/unwind_table.h). */
#pragma once

#include <glib.h>

/* From the cache if the build ID is there, and into it if not. NULL if the file is no x86 ELF
 * file with code. */
GBytes *unwind_table_for(const char *elf_path);
