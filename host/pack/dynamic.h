/* What an ELF file asks of the dynamic linker, and where glibc's cache says libraries are.
 * Neither file need be trusted. */
#pragma once

#include <glib.h>

#include "lib/base.h"

#define LD_SO_CACHE "/etc/ld.so.cache"

struct dynamic {
    unsigned machine;                             /* EM_* */
    GPtrArray *needed;                            /* names */
    char *interpreter, *soname, *rpath, *runpath; /* each may be NULL */
};

/* NULL unless `path` is an ELF program or library. */
struct dynamic *dynamic_read(const char *path);
void dynamic_free(struct dynamic *dynamic);

/* Every path that the cache has for that name, for whatever machine. g_strfreev() it. */
char **ld_cache_find(const char *name);
