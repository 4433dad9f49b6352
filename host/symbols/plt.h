/* PLT stubs, which have no symbols. */
#pragma once

#include "host/symbols/binary.h"

#define PLT_ENTRY_SIZE 16
#define PLT_SECTIONS   4

extern const char *const plt_sections[PLT_SECTIONS]; /* their names */

/* Appends a NAME@plt for each stub to the binary's symbols, which must be sorted. */
void plt_add_symbols(struct binary *b);
