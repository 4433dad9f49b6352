/* Known shares, 16 frames below main, with interrupts off: 50% half, 30% three_tenths and 20%
 * fifth. The argument is the number of rounds, each of about a million instructions. */
#include <nmiprof.h>

#define KEEP __attribute__((noinline))

/* Two instructions a turn. */
#define SPIN(turns)                                         \
    do {                                                    \
        long left = (turns);                                \
        __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left)); \
    } while (0)

KEEP static void half(void)
{
    SPIN(250000);
}

KEEP static void three_tenths(void)
{
    SPIN(150000);
}

KEEP static void fifth(void)
{
    SPIN(100000);
}

KEEP static void level15(long rounds)
{
    while (rounds--) {
        half();
        three_tenths();
        fifth();
    }
}

#define LEVEL(name, next)              \
    KEEP static void name(long rounds) \
    {                                  \
        next(rounds);                  \
        __asm__ volatile("" ::: "cc"); \
    }

LEVEL(level14, level15)
LEVEL(level13, level14)
LEVEL(level12, level13)
LEVEL(level11, level12)
LEVEL(level10, level11)
LEVEL(level9, level10)
LEVEL(level8, level9)
LEVEL(level7, level8)
LEVEL(level6, level7)
LEVEL(level5, level6)
LEVEL(level4, level5)
LEVEL(level3, level4)
LEVEL(level2, level3)
LEVEL(level1, level2)

int main(int argc, char **argv)
{
    __asm__ volatile("cli");
    level1(argc > 1 ? atol(argv[1]) : 100);
    return 0;
}
