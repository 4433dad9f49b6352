/* The jobs' standard input, which is read while no VM runs. */
#pragma once

#include "host/pack/pack.h"

/* Packs the file at `path`, or with "-" all of our own input. With NULL it packs our own if that is
 * a regular file, and else leaves it unread and partial. Returns a file's index, or INITRD_NONE. */
uint32_t pack_standard_input(struct pack *pack, const char *path);

/* Fills an input that was left unread. It stays partial if there seems to be no end to it. Dies
 * after `timeout` seconds, unless that is 0. */
void pack_piped_input(struct pack *pack, uint32_t index, double timeout);
