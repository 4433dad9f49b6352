/* An ordinary library: the plain compiler builds it, with the red zone, the stack protector and
 * _FORTIFY_SOURCE. */
#include <immintrin.h>
#include <stdio.h>
#include <string.h>

int keeps_red_zone(long turns);
int keeps_vectors(long turns);
int greet(const char *name);
void smash(int size);

/* It has the kernel's name, and is not the kernel's. */
int log_send = 5;

__attribute__((no_stack_protector)) int keeps_red_zone(long turns)
{
    volatile long below_the_stack[14];

    for (long turn = 0; turn < turns; turn++) {
        for (int i = 0; i < 14; i++)
            below_the_stack[i] = turn + i;
        for (int i = 0; i < 14; i++)
            if (below_the_stack[i] != turn + i)
                return 0;
    }
    return 1;
}

__attribute__((target("avx"))) int keeps_vectors(long turns)
{
    __m256d sum = _mm256_setzero_pd();

    for (long turn = 0; turn < turns; turn++)
        sum = _mm256_add_pd(sum, _mm256_set_pd(4, 3, 2, 1));
    return sum[0] == (double)turns && sum[3] == 4.0 * (double)turns;
}

int greet(const char *name)
{
    char copy[8], line[32];

    memcpy(copy, name, strlen(name) + 1);
    snprintf(line, sizeof line, "hello, %s", copy);
    return printf("%s %d\n", line, log_send);
}

void smash(int size)
{
    char buffer[16];
    volatile char *volatile at = buffer;

    while (size--)
        *at++ = 'x';
}
