/* The border between the kernel and the runtime, a linked-in workload's C library. The kernel's
 * other symbols are made local, so a workload can have a memcpy() or a log_send() of its own. */
#pragma once

#include <stdbool.h>

#include "include/nmiprof.h"

/* The kernel's. Any CPU may call them. */
void runtime_write(bool to_stderr, const void *data, size_t size);
void *runtime_grow_heap(size_t size); /* whole pages, after the last; NULL if there are none */
_Noreturn void runtime_exit(int status);
_Noreturn void runtime_abort(const char *cause); /* with every CPU's backtrace */

/* The runtime's. */
bool runtime_prepare_cpu(void); /* once on each CPU; false if there is no memory */
_Noreturn void runtime_start(int argc, char **argv);
