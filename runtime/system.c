/* What libraries ask of the system, and can be told truly: its size, the C locale, anonymous
 * memory and random bytes. */
#include <errno.h>
#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "lib/base.h"
#include "runtime/kernel.h"

#define PAGE (4 * KIB)

long sysconf(int name)
{
    if (name == _SC_PAGESIZE)
        return PAGE;
    if (name == _SC_NPROCESSORS_CONF || name == _SC_NPROCESSORS_ONLN)
        return nmiprof_cpu_count();
    errno = EINVAL;
    return -1;
}

int getpagesize(void)
{
    return PAGE;
}

pid_t getpid(void)
{
    return 1;
}

uid_t getuid(void)
{
    return 0;
}

uid_t geteuid(void) __attribute__((alias("getuid")));

char *getenv(const char *name)
{
    (void)name;
    return NULL;
}

char *secure_getenv(const char *name) __attribute__((alias("getenv")));

/* No handler can be installed, so this is each signal's usual end. */
int raise(int number)
{
    if (number)
        runtime_abort("raise() was called");
    return 0;
}

/* ---- The C locale ---- */

char *setlocale(int category, const char *name)
{
    (void)category;
    return !name || !*name || strcmp(name, "C") == 0 || strcmp(name, "POSIX") == 0 ? "C" : NULL;
}

struct lconv *localeconv(void)
{
    static struct lconv c = {".",      "",       "",       "",       "",       "",
                             "",       "",       "",       "",       CHAR_MAX, CHAR_MAX,
                             CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX,
                             CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX};

    return &c;
}

char *nl_langinfo(nl_item item)
{
    return item == RADIXCHAR ? "." : item == CODESET ? "ANSI_X3.4-1968" : "";
}

/* ---- Anonymous memory, from the heap, where every page allows every access ---- */

struct mapping {
    struct mapping *next;
    char *start;
    size_t size;
};

static pthread_mutex_t lock; /* guards the list */
static struct mapping *mappings;

void *mmap(void *hint, size_t size, int protection, int flags, int descriptor, off_t offset)
{
    (void)hint, (void)protection, (void)descriptor, (void)offset;
    if (!size || !(flags & MAP_ANONYMOUS) || flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) {
        errno = size ? ENOSYS : EINVAL;
        return MAP_FAILED;
    }
    size = align_up(min_u64(size, PTRDIFF_MAX), PAGE);

    char *start = aligned_alloc(PAGE, size + sizeof(struct mapping));

    if (!start)
        return MAP_FAILED;

    struct mapping *m = (struct mapping *)(start + size);

    pthread_mutex_lock(&lock);
    *m = (struct mapping){mappings, start, size};
    mappings = m;
    pthread_mutex_unlock(&lock);
    return memset(start, 0, size);
}

void *mmap64(void *hint, size_t size, int protection, int flags, int descriptor, off64_t offset)
    __attribute__((alias("mmap")));

/* Only a whole mapping is given back. A part of one stays in use. */
int munmap(void *start, size_t size)
{
    struct mapping **link = &mappings;

    pthread_mutex_lock(&lock);
    while (*link && ((*link)->start != start || (*link)->size != align_up(size, PAGE)))
        link = &(*link)->next;
    if (*link) {
        *link = (*link)->next;
        free(start);
    }
    pthread_mutex_unlock(&lock);
    return 0;
}

int madvise(void *start, size_t size, int advice)
{
    if (advice == MADV_DONTNEED)
        memset(start, 0, align_up(size, PAGE));
    return 0;
}

/* Every page is resident, and stays so. */
int mlock(const void *start, size_t size)
{
    (void)start, (void)size;
    return 0;
}

int munlock(const void *start, size_t size) __attribute__((alias("mlock")));

int mprotect(void *start, size_t size, int protection)
{
    (void)start, (void)size, (void)protection;
    return 0;
}

int posix_madvise(void *start, size_t size, int advice) __attribute__((alias("mprotect")));

/* ---- Random bytes: the same on every run, and so not fit for keys ---- */

void arc4random_buf(void *buffer, size_t size)
{
    static _Thread_local uint64_t state;

    if (!state)
        state = GOLDEN_MULTIPLIER * (2 * nmiprof_cpu() + 3);
    for (uint8_t *at = buffer; size--;)
        *at++ = (uint8_t)(xorshift(&state) >> 56);
}

uint32_t arc4random(void)
{
    uint32_t value;

    arc4random_buf(&value, sizeof value);
    return value;
}

ssize_t getrandom(void *buffer, size_t size, unsigned flags)
{
    (void)flags;
    arc4random_buf(buffer, size);
    return (ssize_t)size;
}

int getentropy(void *buffer, size_t size)
{
    arc4random_buf(buffer, size);
    return 0;
}
