/* Small questions about an ELF file, on libelf. The file need not be trusted. */
#pragma once

#include <gelf.h>

#include "lib/base.h"

/* NULL unless `path` is a regular ELF file. Holds no descriptor; release it with elf_end(). */
Elf *elf_open(const char *path);

/* In hex, or NULL if there is none. g_free() it. */
char *elf_build_id(Elf *elf);

/* The section of that name if the file holds its contents, else NULL. `header` may be NULL. */
Elf_Scn *elf_section(Elf *elf, const char *name, GElf_Shdr *header);
