/* Before main() and after it: thread-local storage, IFUNCs, constructors, exit. */
#include <assert.h>
#include <elf.h>
#include <errno.h>
#include <unistd.h>

#include "arch/x86/cpu.h"
#include "runtime/kernel.h"

#define MAX_EXIT_HANDLERS 64

/* What FS points at. The System V ABI fixes the first word, and compilers the canary's place. */
struct thread_block {
    struct thread_block *self;
    uint64_t unused[4];
    uint64_t canary;
};

/* From linker.ld. */
extern const struct {
    const void *image;
    size_t image_size, size, alignment;
} __tls_layout;
extern const Elf64_Rela __rela_iplt_start[], __rela_iplt_end[];
extern void (*const __init_array_start[])(int, char **, char **);
extern void (*const __init_array_end[])(int, char **, char **);
extern void (*const __fini_array_start[])(void), (*const __fini_array_end[])(void);

int main(int argc, char **argv, char **envp);
int __cxa_atexit(void (*function)(void *), void *argument, void *library);
void *__tls_get_addr(const uint64_t module_and_offset[2]);

void *__dso_handle;
char **environ = (char *[]){NULL};

/* glibc's libm refers to it by this name, which <errno.h> takes for a macro. */
_Thread_local int error_number __asm__("errno");

static struct {
    void (*function)(void *);
    void *argument;
} exit_handlers[MAX_EXIT_HANDLERS];
static _Atomic size_t exit_handler_count;

int *__errno_location(void)
{
    return &error_number;
}

/* For -fPIC code. There is one module, and its block ends where FS points. */
void *__tls_get_addr(const uint64_t module_and_offset[2])
{
    return (char *)__builtin_thread_pointer() -
           align_up(__tls_layout.size, __tls_layout.alignment) + module_and_offset[1];
}

bool runtime_prepare_cpu(void)
{
    const size_t size = align_up(__tls_layout.size, __tls_layout.alignment);
    const size_t room =
        align_up(size + __tls_layout.alignment + sizeof(struct thread_block), 4 * KIB);
    char *memory = runtime_grow_heap(room);

    if (!memory)
        return false;

    char *storage = (char *)align_up((uintptr_t)memory, __tls_layout.alignment);
    struct thread_block *block = (struct thread_block *)(storage + size);
    volatile char *to = storage; /* a workload's own memcpy() may need the canary already */

    for (size_t i = 0; i < size; i++)
        to[i] = (char)(i < __tls_layout.image_size ? ((const char *)__tls_layout.image)[i] : 0);
    block->self = block;
    block->canary = UINT64_C(0x9b1c7d3ae5f24a00); /* it catches bugs; ring 0 has no secrets */
    wrmsr(IA32_FS_BASE, (uintptr_t)block);
    wrmsr(IA32_GS_BASE, (uintptr_t)block); /* where -mcmodel=kernel looks for the canary */
    return true;
}

void runtime_start(int argc, char **argv)
{
    for (const Elf64_Rela *r = __rela_iplt_start; r < __rela_iplt_end; r++)
        *(void **)r->r_offset = ((void *(*)(void))r->r_addend)();
    for (ptrdiff_t i = 0; i < __init_array_end - __init_array_start; i++)
        __init_array_start[i](argc, argv, environ);
    exit(main(argc, argv, environ));
}

int __cxa_atexit(void (*function)(void *), void *argument, void *library)
{
    const size_t slot = exit_handler_count++;

    (void)library;
    if (slot >= MAX_EXIT_HANDLERS) {
        exit_handler_count--;
        return -1;
    }
    exit_handlers[slot].function = function;
    exit_handlers[slot].argument = argument;
    return 0;
}

int atexit(void (*function)(void))
{
    return __cxa_atexit((void (*)(void *))function, NULL, NULL);
}

void exit(int status)
{
    while (exit_handler_count) {
        const size_t slot = --exit_handler_count;

        exit_handlers[slot].function(exit_handlers[slot].argument);
    }
    for (ptrdiff_t i = __fini_array_end - __fini_array_start; i--;)
        __fini_array_start[i]();
    runtime_exit(status);
}

void _exit(int status)
{
    runtime_exit(status);
}

void _Exit(int status)
{
    runtime_exit(status);
}

void abort(void)
{
    runtime_abort("abort() was called");
}

void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function)
{
    fprintf(stderr, "%s:%u: %s: Assertion `%s' failed.\n", file, line, function, assertion);
    runtime_abort("an assertion failed");
}
