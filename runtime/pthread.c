/* <pthread.h>, where the threads are the CPUs. Locks spin, and the CPU that holds one may take it
 * again. */
#include <errno.h>
#include <pthread.h>

#include "runtime/kernel.h"

#define MAX_KEYS 64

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

/* A wait may always end early, so there is nothing to signal. */
int pthread_cond_wait(pthread_cond_t *restrict condition, pthread_mutex_t *restrict mutex)
{
    (void)condition;
    pthread_mutex_unlock(mutex);
    sched_yield();
    return pthread_mutex_lock(mutex);
}

int pthread_cond_timedwait(pthread_cond_t *restrict condition, pthread_mutex_t *restrict mutex,
                           const struct timespec *restrict end)
{
    struct timespec now;

    pthread_cond_wait(condition, mutex);
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (now.tv_sec == end->tv_sec ? now.tv_nsec < end->tv_nsec : now.tv_sec < end->tv_sec)
               ? 0
               : ETIMEDOUT;
}

int sched_yield(void)
{
    for (int i = 0; i < 64; i++) /* long enough for another CPU to take a lock */
        __builtin_ia32_pause();
    return 0;
}

/* Readers take turns as writers do, so their lock is a mutex. */
_Static_assert(sizeof(pthread_rwlock_t) >= sizeof(pthread_mutex_t), "a mutex must fit");

int pthread_rwlock_init(pthread_rwlock_t *restrict lock, const pthread_rwlockattr_t *restrict a)
{
    (void)a;
    return pthread_mutex_init((pthread_mutex_t *)lock, NULL);
}

#define ON_MUTEX(name, operation)                                  \
    int pthread_rwlock_##name(pthread_rwlock_t *lock)              \
    {                                                              \
        return pthread_mutex_##operation((pthread_mutex_t *)lock); \
    }

ON_MUTEX(rdlock, lock)
ON_MUTEX(wrlock, lock)
ON_MUTEX(tryrdlock, trylock)
ON_MUTEX(trywrlock, trylock)
ON_MUTEX(unlock, unlock)
ON_MUTEX(destroy, destroy)

/* By these rules the calls below have nothing to do. Their arguments go unread. */
#define NEEDLESS(name) int needless_##name(void) __asm__(#name) __attribute__((alias("succeed")));

static int succeed(void)
{
    return 0;
}

NEEDLESS(pthread_mutexattr_init)
NEEDLESS(pthread_mutexattr_settype)
NEEDLESS(pthread_mutexattr_destroy)
NEEDLESS(pthread_condattr_init)
NEEDLESS(pthread_condattr_setclock)
NEEDLESS(pthread_condattr_destroy)
NEEDLESS(pthread_cond_init)
NEEDLESS(pthread_cond_signal)
NEEDLESS(pthread_cond_broadcast)
NEEDLESS(pthread_cond_destroy)
NEEDLESS(pthread_key_delete)

pthread_t pthread_self(void)
{
    return nmiprof_cpu() + 1;
}

void pthread_exit(void *result)
{
    (void)result;
    runtime_abort("pthread_exit() was called, but a CPU cannot exit");
}

static _Thread_local const void *specific[MAX_KEYS];

int pthread_key_create(pthread_key_t *key, void (*destructor)(void *))
{
    static _Atomic unsigned count;

    (void)destructor;
    *key = count++;
    return *key < MAX_KEYS ? 0 : EAGAIN;
}

int pthread_setspecific(pthread_key_t key, const void *value)
{
    if (key >= MAX_KEYS)
        return EINVAL;
    specific[key] = value;
    return 0;
}

void *pthread_getspecific(pthread_key_t key)
{
    return key < MAX_KEYS ? (void *)specific[key] : NULL;
}
