/* PLT stubs, which have no symbols. */
#pragma once

#include "host/symbols/binary.h"

/* Appends a NAME@plt for each stub to the binary's symbols, which must be sorted. */
void plt_add_symbols(struct binary *b);
