/* A 32-bit program with no C library. */
#define NOINLINE __attribute__((noinline))

static void call(int number, int a, const char *b, int c)
{
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c) : "memory");
}

static NOINLINE void inner(void)
{
    for (volatile int i = 0; i < 3000000; i++)
        ;
}

static NOINLINE void outer(void)
{
    inner();
    call(4, 1, "narrow\n", 7);
}

void _start(void)
{
    outer();
    call(1, 7, 0, 0);
}
