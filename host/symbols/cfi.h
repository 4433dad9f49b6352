/* How to find the caller of the code at an address, from a binary's .eh_frame or .debug_frame. */
#pragma once

#include <libelf.h>

#include "lib/unwind_table.h"

struct rule_source;

/* `debug` is a separate debug file, or NULL. Both must outlive it. */
struct rule_source *rule_source_new(Elf *elf, Elf *debug);
void rule_source_free(struct rule_source *source);

/* The rule at `address`, as the file numbers it. It holds at least up to `*end`, which is above
 * `address`. PLT stubs have one even if the linker wrote none. */
struct unwind_rule rule_at(struct rule_source *source, uint64_t address, uint64_t *end);
