/* PLT stubs, which have no symbols and, from some linkers, no call-frame information. */
#pragma once

#include "host/symbols/binary.h"

/* Appends a NAME@plt for each stub to the binary's symbols, which must be sorted. */
void plt_add_symbols(struct binary *b);

/* If `address` is in a PLT, says how many words lie on the stack above the return address. */
bool plt_words_pushed(struct binary *b, uint64_t address, unsigned *words);
