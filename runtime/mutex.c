/* Mutexes between CPUs. They spin, and the CPU that holds one may take it again. */
#include <errno.h>
#include <pthread.h>

#include "runtime/kernel.h"

int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    (void)attributes;
    mutex->__data.__owner = 0;
    mutex->__data.__count = 0;
    return 0;
}

int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    return mutex->__data.__count ? EBUSY : 0;
}

int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    const int self = (int)nmiprof_cpu() + 1;
    int owner = 0;

    /* Pairs with the release in pthread_mutex_unlock(). */
    if (!__atomic_compare_exchange_n(&mutex->__data.__owner, &owner, self, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED) &&
        owner != self)
        return EBUSY;
    mutex->__data.__count++;
    return 0;
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    while (pthread_mutex_trylock(mutex))
        __builtin_ia32_pause();
    return 0;
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    if (--mutex->__data.__count == 0)
        __atomic_store_n(&mutex->__data.__owner, 0, __ATOMIC_RELEASE);
    return 0;
}

int pthread_once(pthread_once_t *done, void (*function)(void))
{
    static pthread_mutex_t lock;

    pthread_mutex_lock(&lock);
    if (!*done)
        function();
    *done = 1;
    return pthread_mutex_unlock(&lock);
}
