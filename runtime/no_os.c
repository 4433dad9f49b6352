/* There are no files, processes, signals, sockets or threads. Libraries often have such routines
 * in the same object as the code that a workload wants, so these exist, and fail with ENOSYS.
 * Their arguments go unread. */
#include <errno.h>

#define NAME_ERROR_IN_ERRNO (-11) /* EAI_SYSTEM; its header would declare these functions */

#define FAILS(name, result) \
    long name(void);        \
    long name(void)         \
    {                       \
        errno = ENOSYS;     \
        return result;      \
    }

/* With the name that _FILE_OFFSET_BITS=64 gives it. */
#define FAILS_64(name, result) FAILS(name, result) FAILS(name##64, result)

/* clang-format off */
FAILS_64(fopen, 0)      FAILS_64(freopen, 0)    FAILS_64(tmpfile, 0)    FAILS(fdopen, 0)
FAILS(fread, 0)         FAILS(__fread_chk, 0)   FAILS(fgets, 0)         FAILS(__fgets_chk, 0)
FAILS(fgetc, -1)        FAILS(getc, -1)         FAILS(getchar, -1)      FAILS(__uflow, -1)
FAILS(ungetc, -1)       FAILS(getline, -1)      FAILS(__getdelim, -1)   FAILS(feof, 1)
FAILS(fseek, -1)        FAILS(ftell, -1)        FAILS_64(fseeko, -1)    FAILS_64(ftello, -1)
FAILS(rewind, 0)        FAILS(fscanf, -1)       FAILS(__isoc99_fscanf, -1)
FAILS(__isoc23_fscanf, -1)

FAILS_64(open, -1)      FAILS(__open_2, -1)     FAILS(__open64_2, -1)   FAILS(close, -1)
FAILS(read, -1)         FAILS(__read_chk, -1)   FAILS_64(pread, -1)     FAILS_64(pwrite, -1)
FAILS_64(lseek, -1)     FAILS_64(fcntl, -1)     FAILS_64(ftruncate, -1) FAILS_64(mkstemp, -1)
FAILS_64(stat, -1)      FAILS_64(fstat, -1)     FAILS_64(lstat, -1)     FAILS(access, -1)
FAILS(fsync, -1)        FAILS(fdatasync, -1)    FAILS(ioctl, -1)        FAILS(isatty, 0)
FAILS(chmod, -1)        FAILS(fchmod, -1)       FAILS(fchown, -1)       FAILS(utime, -1)
FAILS(utimes, -1)       FAILS(remove, -1)       FAILS(rename, -1)       FAILS(unlink, -1)
FAILS(readlink, -1)     FAILS(getcwd, 0)        FAILS(mkdir, -1)        FAILS(rmdir, -1)
FAILS(opendir, 0)       FAILS_64(readdir, 0)    FAILS(closedir, -1)     FAILS(poll, -1)

FAILS(system, -1)       FAILS(popen, 0)         FAILS(pclose, -1)       FAILS(syscall, -1)
FAILS(dlopen, 0)        FAILS(dlsym, 0)         FAILS(dlclose, -1)      FAILS(mremap, -1)
FAILS(signal, -1)       FAILS(sigaction, -1)    FAILS(sigfillset, -1)   FAILS(sigemptyset, -1)
FAILS(alarm, 0)         FAILS(sched_getaffinity, -1)                    FAILS(__sched_cpucount, 0)

FAILS(getauxval, 0)     FAILS(dladdr, 0)        FAILS(uname, -1)        FAILS(shmget, -1)
FAILS(shmat, -1)        FAILS(shmdt, -1)        FAILS(tcgetattr, -1)    FAILS(tcsetattr, -1)
FAILS(getcontext, -1)   FAILS(setcontext, -1)   FAILS(makecontext, -1)  FAILS(openlog, 0)
FAILS(syslog, 0)        FAILS(__syslog_chk, 0)  FAILS(closelog, 0)

FAILS(socket, -1)       FAILS(bind, -1)         FAILS(listen, -1)       FAILS(accept, -1)
FAILS(connect, -1)      FAILS(shutdown, -1)     FAILS(getsockopt, -1)   FAILS(setsockopt, -1)
FAILS(getsockname, -1)  FAILS(getpeername, -1)  FAILS(sendto, -1)       FAILS(recvfrom, -1)
FAILS(sendmsg, -1)      FAILS(recvmsg, -1)      FAILS(sendmmsg, -1)     FAILS(recvmmsg, -1)
FAILS(select, -1)       FAILS(gethostbyname, 0) FAILS(freeaddrinfo, 0)
FAILS(getaddrinfo, NAME_ERROR_IN_ERRNO)         FAILS(getnameinfo, NAME_ERROR_IN_ERRNO)

FAILS(pthread_create, ENOSYS)   FAILS(pthread_join, ENOSYS)     FAILS(pthread_detach, ENOSYS)
FAILS(pthread_sigmask, ENOSYS)
    /* clang-format on */

    char *dlerror(void);
const char *gai_strerror(int error);

char *dlerror(void)
{
    return "there is no dynamic linker";
}

const char *gai_strerror(int error)
{
    (void)error;
    return "there is no network";
}
