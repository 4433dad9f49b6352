/* Finding what a program will load, by the rules of ld.so(8), without running any of it. */
#pragma once

#include "host/pack/pack.h"

/* Packs the interpreter and libraries of `program`, which is packed itself, or dies with 127
 * naming one that is missing. `extras` are the paths of packed files that it may load later: the
 * libraries of those that are ELF files come too, as far as they can be found. */
void pack_libraries(struct pack *pack, const char *program, char **environment, GPtrArray *extras);
