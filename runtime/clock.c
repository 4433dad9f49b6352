/* Every clock counts from the boot. */
#include <sys/time.h>
#include <time.h>

#include "lib/base.h"
#include "runtime/kernel.h"

int clock_gettime(clockid_t clock, struct timespec *now)
{
    const uint64_t ns = nmiprof_time_ns();

    (void)clock;
    *now = (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
    return 0;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    const uint64_t ns = nmiprof_time_ns();

    (void)zone;
    *now = (struct timeval){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND / 1000)};
    return 0;
}

clock_t clock(void)
{
    return (clock_t)(nmiprof_time_ns() / (NS_PER_SECOND / CLOCKS_PER_SEC));
}

time_t time(time_t *copy)
{
    const time_t now = (time_t)(nmiprof_time_ns() / NS_PER_SECOND);

    if (copy)
        *copy = now;
    return now;
}
