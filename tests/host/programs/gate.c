/* A benchmark for the gate. HOT is the cost of one function, in hundredths of the usual. */
#ifndef HOT
#define HOT 100
#endif

static volatile unsigned sink;

__attribute__((noinline)) static void hot(void)
{
    for (unsigned i = 0; i < HOT * 10000; i++)
        sink += i;
}

__attribute__((noinline)) static void steady(void)
{
    for (unsigned i = 0; i < 1000000; i++)
        sink ^= i;
}

int main(void)
{
    for (int round = 0; round < 10; round++) {
        hot();
        steady();
    }
    return 0;
}
