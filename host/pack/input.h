/* The jobs' standard input, which is read before the VM starts. */
#pragma once

#include "host/pack/pack.h"

/* Packs the file at `path`, or with "-" all of our own input. With NULL it packs our own as far as
 * that takes no waiting for a terminal or an idle pipe. Returns a file's index, or INITRD_NONE. */
uint32_t pack_standard_input(struct pack *pack, const char *path);
