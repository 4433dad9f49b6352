/* The floating-point functions that glibc keeps out of libm, and what libm asks of libc. */
#include <math.h>
#include <stdint.h>
#include <time.h>

const void *_dl_x86_get_cpu_features(void);

/* libm picks its routines by these, under one name or the other. With no bit set it takes the
 * SSE2 ones. */
const uint64_t _dl_x86_cpu_features[128];

const void *_dl_x86_get_cpu_features(void)
{
    return _dl_x86_cpu_features;
}

double ldexp(double x, int exponent)
{
    long double scaled = x;

    __asm__("fscale" : "+t"(scaled) : "u"((long double)exponent));
    return (double)scaled;
}

float ldexpf(float x, int exponent)
{
    return (float)ldexp(x, exponent);
}

double scalbn(double x, int exponent) __attribute__((alias("ldexp")));
float scalbnf(float x, int exponent) __attribute__((alias("ldexpf")));

double frexp(double x, int *exponent)
{
    long double significand, power;

    *exponent = 0;
    if (x == 0 || !isfinite(x))
        return x;
    __asm__("fxtract" : "=t"(significand), "=u"(power) : "0"((long double)x));
    *exponent = (int)power + 1;
    return (double)(significand / 2);
}

double modf(double x, double *whole)
{
    *whole = __builtin_fabs(x) < 0x1p52 ? __builtin_copysign((double)(int64_t)x, x) : x;
    return __builtin_copysign(isinf(x) ? 0 : x - *whole, x);
}

double difftime(time_t end, time_t start)
{
    return (double)((long double)end - (long double)start);
}
