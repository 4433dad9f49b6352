/* Every clock counts from the boot, and to sleep is to spin. */
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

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

int nanosleep(const struct timespec *length, struct timespec *left)
{
    const uint64_t end =
        nmiprof_time_ns() + (uint64_t)length->tv_sec * NS_PER_SECOND + (uint64_t)length->tv_nsec;

    (void)left;
    while (nmiprof_time_ns() < end)
        __builtin_ia32_pause();
    return 0;
}

int usleep(useconds_t microseconds)
{
    return nanosleep(&(struct timespec){microseconds / 1000000, microseconds % 1000000 * 1000L},
                     NULL);
}

unsigned sleep(unsigned seconds)
{
    return (unsigned)nanosleep(&(struct timespec){seconds, 0}, NULL);
}
