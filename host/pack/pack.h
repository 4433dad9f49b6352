/* Packing an initrd (lib/initrd.h): the host's files under their own paths, and the jobs. */
#pragma once

#include <glib.h>

#include "lib/initrd.h"

struct pack;

/* With `tables`, each ELF file is packed with its unwind table. */
struct pack *pack_new(bool tables);

/* Frees the pack, and returns a descriptor for the initrd. `image` is the kernel's path.
 * Dies if a file cannot be read. */
int pack_finish(struct pack *pack, const char *image);

/* Adds what `path` names, with the folders and symbolic links on the way, and returns its index.
 * A folder comes without what is in it. INITRD_NONE, with errno set, if it is no readable file or
 * folder, or is one that the guest has its own of. */
uint32_t pack_path(struct pack *pack, const char *path);

/* The same with all that is in a folder. Adds the regular files' paths to `found`. */
uint32_t pack_tree(struct pack *pack, const char *path, GPtrArray *found);

/* Adds a file that has no name, and takes over `content`. */
uint32_t pack_input(struct pack *pack, GBytes *content, bool partial);

/* The path of a file that is packed, with no links in it. */
const char *pack_real_path(const struct pack *pack, uint32_t index);

void pack_job(struct pack *pack, const char *program, const char *cgroup, char **arguments,
              char **environment, uint32_t input);
