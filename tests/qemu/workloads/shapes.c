/* Every shape of frame that compilers make, with ground truth in the names: a function is called
 * only by the one whose name is its own less the last part, so x_a_b's stack is main, x, x_a.
 * Every instruction runs. It builds as a linked-in workload and as a Linux program. */
#include <alloca.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline))

/* Keeps a value alive, and the call before it from becoming a jump. */
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

static volatile long sink;

KEEP void x_frameless(long n)
{
    sink = n * 3;
}

KEEP void x_redzone(long n)
{
    volatile long below_the_stack[4];

    below_the_stack[n & 3] = n;
    sink = below_the_stack[n & 3];
}

KEEP void x_saves(long n)
{
#ifdef __x86_64__
    __asm__ volatile("" : : "r"(n) : "rbx", "r12", "r13", "r14", "r15");
#else
    __asm__ volatile("" : : "r"(n) : "ebx", "esi", "edi");
#endif
}

KEEP void x_early_leaf(void)
{
    sink = 1;
}

/* The frame is built only on the path that needs it. */
KEEP void x_early(long n)
{
    if (n & 1)
        return;
    x_early_leaf();
    USE(n);
}

KEEP void x_alloca_leaf(char *p)
{
    *p = 2;
}

KEEP void x_alloca(long n)
{
    char *p = alloca((size_t)(n & 255) + 1);

    x_alloca_leaf(p);
    USE(p);
}

KEEP void x_large_leaf(char *p)
{
    *p = 3;
}

KEEP void x_large(void)
{
    char pages[70000];

    x_large_leaf(pages);
    USE(pages);
}

KEEP void x_aligned_leaf(char *p)
{
    *p = 4;
}

KEEP void x_aligned(void)
{
    _Alignas(128) char line[128];

    x_aligned_leaf(line);
    USE(line);
}

KEEP void x_both_leaf(char *p, char *q)
{
    *p = *q = 5;
}

/* With alloca too, and arguments on the stack, gcc keeps the CFA in a scratch register. */
KEEP void x_both(long a, long b, long c, long d, long e, long f, long g)
{
    _Alignas(128) char line[128];
    char *p = alloca((size_t)(a & 63) + 1);

    x_both_leaf(line, p);
    USE(a + b + c + d + e + f + g);
}

/* Assembly with no call-frame information. */
void x_assembly(void);
__asm__(".pushsection .text; .globl x_assembly; .type x_assembly, @function; x_assembly:"
#ifdef __x86_64__
        "push %rbx; push %rax; xor %ebx, %ebx; pop %rax; pop %rbx; ret;"
#else
        "push %ebx; push %eax; xor %ebx, %ebx; pop %eax; pop %ebx; ret;"
#endif
        ".size x_assembly, . - x_assembly; .popsection");

/* Through the PLT, into the C library's assembly. */
KEEP void x_libc(long n)
{
    static char text[64] = "abc";
    static volatile size_t size = 3; /* or the compiler would write its own memset() */

    USE(text);
    memset(text + 32, (int)n, size);
    sink = (long)strlen(text);
}

KEEP void x(long n)
{
    x_frameless(n);
    x_redzone(n);
    x_saves(n);
    x_early(n);
    x_alloca(n);
    x_large();
    x_aligned();
    x_both(n, 2, 3, 4, 5, 6, n);
    x_assembly();
    x_libc(n);
    USE(n);
}

int main(int argc, char **argv)
{
    for (long n = argc > 1 ? atol(argv[1]) : 1; n; n--) {
        x(n);
        for (long i = n % 7; i; i--) /* a timer's ticks are coarser than an instruction */
            __asm__ volatile("nop");
    }
    return 0;
}
