/* counted MILLIONS [MSR]: so many million instructions on every CPU, half of them branches, and
 * no others that count. Halfway it zeroes the MSR, as a host might take a counter away. */
#include <nmiprof.h>

static long turns;
static unsigned long msr;

static inline void spin(long left)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left));
}

static void work(void *unused)
{
    (void)unused;
    nmiprof_resume();
    spin(turns / 2);
    if (msr)
        __asm__ volatile("wrmsr" : : "c"(msr), "a"(0), "d"(0));
    spin(turns / 2);
    nmiprof_pause();
}

int main(int argc, char **argv)
{
    nmiprof_pause();
    turns = atol(argv[1]) * 500000;
    msr = argc > 2 ? strtoul(argv[2], NULL, 0) : 0;
    nmiprof_on_each_cpu(work, NULL);
    return 0;
}
