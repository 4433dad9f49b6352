/* Prints what system calls answer, for comparison with Linux. It works in a folder of its own. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

#define PAGE 4096L
#define RW   (PROT_READ | PROT_WRITE)
#define ANON (MAP_PRIVATE | MAP_ANONYMOUS)

#define SHOW(expression) show(#expression, (long)(expression))

static char text[3 * PAGE];
static struct stat st;

static long show(const char *what, long result)
{
    printf("%s = %ld %s\n", what, result, result == -1 ? strerror(errno) : "");
    return result;
}

static void files(void)
{
    const int fd = open("a", O_RDWR | O_CREAT | O_EXCL, 0666),
              copy = open("b", O_RDWR | O_CREAT, 0600);

    SHOW(open("a", O_RDWR | O_CREAT | O_EXCL, 0666));
    SHOW(writev(fd, (struct iovec[]){{"one ", 4}, {"", 0}, {"two", 3}}, 3));
    SHOW(pwrite(fd, "far", 3, 5000000));
    SHOW(pread(fd, text, sizeof text, 4999990) + text[9] + text[10]);
    SHOW(lseek(fd, 0, SEEK_CUR) + lseek(fd, -1, SEEK_END));
    SHOW(lseek(fd, -1, SEEK_SET));
    SHOW(ftruncate(fd, 2) + ftruncate(fd, 8) + pread(fd, text, 99, 0) + text[1] + text[2]);
    SHOW(fcntl(fd, F_SETFL, O_APPEND) + write(fd, "end", 3) + lseek(fd, 0, SEEK_CUR));
    SHOW(fcntl(fd, F_GETFL) & (O_ACCMODE | O_APPEND));
    SHOW(sendfile(copy, fd, &(off_t){1}, 100));
    SHOW(copy_file_range(fd, &(off_t){0}, copy, NULL, 4, 0) + lseek(copy, 0, SEEK_CUR));
    SHOW(fcntl(fd, F_DUPFD_CLOEXEC, 70) + fcntl(70, F_GETFD) + dup2(fd, 70) + fcntl(70, F_GETFD));
    SHOW(close(70) + close(70));
    SHOW(syscall(SYS_write, copy, 8, 1));
    SHOW(syscall(SYS_pread64, fd, 0xffffffff80201000, 1, 0));
    SHOW(syscall(SYS_pread64, fd, "read-only", 1, 0));
    SHOW(syscall(SYS_open, 8, 0));
    SHOW(futimens(fd, (struct timespec[]){{0, UTIME_OMIT}, {77, 5}}) + fchmod(fd, 0640));
    SHOW(fstat(fd, &st) + st.st_mtim.tv_sec + st.st_mode + st.st_size);
    SHOW(write(open("a", O_RDONLY), "x", 1));
    SHOW(isatty(fd));

    const int again = open("a", O_RDWR);
    struct flock lock = {.l_type = F_WRLCK, .l_len = 10};

    SHOW(flock(fd, LOCK_EX) + flock(again, LOCK_SH | LOCK_NB));
    SHOW(fcntl(fd, F_OFD_SETLK, &lock) + fcntl(again, F_OFD_SETLK, &lock));
    SHOW(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK, .l_len = 4}));
    SHOW(fcntl(again, F_OFD_GETLK, &lock) + lock.l_start * 100 + lock.l_len);
    SHOW(close(fd) + flock(again, LOCK_SH | LOCK_NB));
}

static void names(void)
{
    struct dirent **list;

    SHOW(mkdir("d", 0777) + mkdir("d/e/", 0777) + mkdir("d", 0777));
    SHOW(symlink("../a", "d/up") + symlink("loop", "loop") + link("a", "d/hard"));
    SHOW(stat("d/e/../up", &st) + (long)st.st_nlink);
    SHOW(lstat("d/up", &st) + st.st_size + readlink("d/up", text, 3));
    SHOW(open("loop", O_RDONLY));
    SHOW(open("d/up", O_RDONLY | O_NOFOLLOW));
    SHOW(open("a/", O_RDONLY));
    SHOW(open("d", O_WRONLY));
    SHOW(open("", O_RDONLY));
    SHOW(read(open("d", O_RDONLY), text, 1));
    SHOW(rmdir("d"));
    SHOW(unlink("d"));
    SHOW(rename("d", "d/e/f"));
    SHOW(rename("a", "d/e"));
    SHOW(rename("d/e", "a"));
    SHOW(rename("b", "d/hard") + access("b", F_OK));
    SHOW(access("a", X_OK));
    SHOW(chdir("d/e") || strcmp(strrchr(getcwd(text, PAGE), '/'), "/e") != 0 || chdir("../.."));
    for (int i = 0; i < 3000; i++) {
        sprintf(text, "d/e/%d", i);
        close(creat(text, 0600));
    }

    int count = (int)SHOW(scandir("d/e", &list, NULL, alphasort));

    while (count-- > 2)
        unlinkat(AT_FDCWD, strcat(strcpy(text, "d/e/"), list[count]->d_name), 0); /* NOLINT */
    SHOW(rmdir("d/e") + unlink("d/up") + unlink("d/hard") + rmdir("d") + unlink("loop"));
    SHOW(readlink("/proc/self/exe", memset(text, 0, PAGE), PAGE) > 0 && puts(text));
    SHOW(read(open("/dev/zero", O_RDONLY), text, 9000) + text[0]);
    SHOW(read(open("/dev/urandom", O_RDONLY), text, 9000));
    SHOW(write(open("/dev/full", O_WRONLY), text, 1));
}

static sigjmp_buf escape;
static siginfo_t caught;

static void catch_fault(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    caught = *info;
    siglongjmp(escape, 1);
}

/* 0, or the signal and its code. */
static int poke(volatile char *at)
{
    if (sigsetjmp(escape, 1))
        return caught.si_addr == at ? caught.si_signo * 100 + caught.si_code : -2;
    *at = 'p';
    return 0;
}

static void memory(void)
{
    const struct sigaction action = {.sa_sigaction = catch_fault,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK};
    const int fd = open("a", O_RDWR);
    char *shared = mmap(NULL, 2 * PAGE, RW, MAP_SHARED, fd, 0),
         *own = mmap(NULL, PAGE, RW, MAP_PRIVATE, fd, 0);
    char *anon = mmap(NULL, 4 * PAGE, RW, ANON, -1, 0);

    sigaltstack(&(stack_t){.ss_sp = malloc(65536), .ss_size = 65536}, NULL); /* NOLINT */
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
    SHOW(poke(shared) + pread(fd, text, 1, 0) + text[0] + own[0]);
    SHOW(poke(own + 1) + shared[1]);
    SHOW(poke(shared + PAGE));
    SHOW(ftruncate(fd, 0) + poke(shared));
    SHOW(mmap(NULL, PAGE, RW, MAP_SHARED, open("a", O_RDONLY), 0));
    SHOW(poke(anon + PAGE) + mprotect(anon + PAGE, PAGE, PROT_NONE) + poke(anon + PAGE));
    SHOW(mprotect(anon + PAGE, PAGE, RW) + anon[PAGE]);
    SHOW(munmap(anon + 2 * PAGE, PAGE) + poke(anon + 2 * PAGE));
    SHOW(mprotect(anon, 4 * PAGE, PROT_READ | PROT_WRITE));
    SHOW(mmap(anon, PAGE, RW, ANON | MAP_FIXED_NOREPLACE, -1, 0));
    SHOW(mremap(anon, 2 * PAGE, 9 * PAGE, 0));
    anon = mremap(anon, 2 * PAGE, 900 * PAGE, MREMAP_MAYMOVE);
    SHOW(anon[PAGE] + anon[899 * PAGE]);
    SHOW(madvise(anon, 2 * PAGE, MADV_DONTNEED) + anon[PAGE]);
    SHOW(mmap(NULL, 0, RW, ANON, -1, 0));
    SHOW(mmap(NULL, 1L << 60, PROT_NONE, ANON, -1, 0));
    SHOW(munmap(mmap(NULL, 1L << 36, PROT_NONE, ANON | MAP_NORESERVE, -1, 0), 1L << 36));
    SHOW(unlink("a"));
}

static volatile sig_atomic_t handled;
static int ends[2];

static void count_signal(int signal)
{
    handled += signal + fegetround();
    fesetround(FE_UPWARD);
}

static void feed_pipe(int signal)
{
    handled = (int)write(ends[1], &signal, 1);
}

static void signals(void)
{
    const struct itimerval soon = {.it_interval.tv_usec = 2000, .it_value.tv_usec = 2000},
                           off = {0};
    sigset_t set, none;

    sigemptyset(&none);
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL);
    fesetround(FE_DOWNWARD);
    SHOW(raise(SIGUSR1) + raise(SIGCHLD));
    SHOW(handled + fegetround());
    SHOW(sigprocmask(SIG_BLOCK, &set, NULL) + kill(getpid(), SIGUSR1) + handled);
    SHOW(sigsuspend(&none));
    SHOW(raise(SIGUSR1) + handled);
    SHOW(sigtimedwait(&set, NULL, &(struct timespec){0}));
    SHOW(sigtimedwait(&set, NULL, &(struct timespec){0, 1000}));
    SHOW(sigaction(SIGKILL, &(struct sigaction){0}, NULL));

    SHOW(pipe(ends));
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, NULL);
    setitimer(ITIMER_REAL, &soon, NULL);
    SHOW(read(ends[0], text, 1));
    SHOW(nanosleep(&(struct timespec){100, 0}, NULL));
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = feed_pipe, .sa_flags = SA_RESTART}, NULL);
    SHOW(read(ends[0], text, 1));
    setitimer(ITIMER_REAL, &off, NULL);
    SHOW(alarm(50) * 100 + alarm(0));

    sigaction(SIGPROF, &(struct sigaction){.sa_handler = count_signal}, NULL);
    handled = 0;
    for (setitimer(ITIMER_PROF, &soon, NULL); !handled;)
        ;
    setitimer(ITIMER_PROF, &off, NULL);
    signal(SIGPIPE, SIG_IGN);
    SHOW(close(ends[0]) + write(ends[1], text, 1));
}

static void queued_signals(void)
{
    const int first = SIGRTMIN + 1, second = SIGRTMIN + 2;
    siginfo_t info;
    sigset_t set;

    sigfillset(&set);
    sigprocmask(SIG_BLOCK, &set, &set);
    for (int i = 0; i < 6; i++)
        sigqueue(getpid(), ((int[]){second, first, SIGUSR2})[i % 3],
                 (union sigval){.sival_int = i});
    sigaction(second, &(struct sigaction){.sa_handler = count_signal}, NULL);
    SHOW(raise(second) + kill(getpid(), second));

    sigset_t wanted;

    sigemptyset(&wanted);
    sigaddset(&wanted, first);
    sigaddset(&wanted, SIGUSR2);
    while (SHOW(sigtimedwait(&wanted, &info, &(struct timespec){0})) > 0)
        SHOW(info.si_value.sival_int * 100 + info.si_code);
    SHOW(raise(first) + raise(first) + (signal(first, SIG_IGN) != signal(first, SIG_DFL)));
    handled = 0;
    sigprocmask(SIG_SETMASK, &set, NULL);
    SHOW(handled);
    SHOW(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0}) +
         sigqueue(getpid(), second, info.si_value));
}

static void *write_much(void *unused)
{
    for (int i = 0; i < 100; i++)
        if (write(ends[1], text, sizeof text) != sizeof text)
            abort();
    close(ends[1]);
    return unused;
}

static void waiting(void)
{
    const int set = epoll_create1(0), event = eventfd(3, EFD_NONBLOCK);
    struct epoll_event found;
    pthread_t writer;
    uint64_t value = 0;
    fd_set readable;
    char block[1000];

    SHOW(pipe(ends) + lseek(ends[0], 0, SEEK_SET));

    struct pollfd both[] = {{ends[0], POLLIN, 0}, {ends[1], POLLOUT, 0}, {999, POLLIN, 0}};

    SHOW(poll(both, 3, -1));
    SHOW(both[0].revents + both[1].revents + both[2].revents);
    FD_ZERO(&readable);
    FD_SET(ends[0], &readable);
    SHOW(select(ends[0] + 1, &readable, NULL, NULL, &(struct timeval){0, 1000}));
    SHOW(FD_ISSET(ends[0], &readable));
    SHOW(
        epoll_ctl(set, EPOLL_CTL_ADD, event, &(struct epoll_event){EPOLLIN | EPOLLET, {.u64 = 7}}));
    SHOW(epoll_wait(set, &found, 1, -1));
    SHOW(epoll_wait(set, &found, 1, 1) + (long)found.data.u64);
    SHOW(read(event, &value, sizeof value));
    SHOW(read(event, block, sizeof block));
    pthread_create(&writer, NULL, write_much, NULL);
    SHOW(poll(both, 1, -1));
    for (ssize_t size; (size = read(ends[0], block, sizeof block)) > 0;)
        value += (uint64_t)size;
    SHOW(value + (uint64_t)pthread_join(writer, NULL));
}

static void *die_holding(void *mutex)
{
    pthread_mutex_lock(mutex);
    pthread_exit(NULL);
}

static void *wait_for_ever(void *unused)
{
    while (pause())
        ;
    return unused;
}

static void *spin(void *unused)
{
    while (!handled)
        ;
    return unused;
}

/* A thread's time must count while it runs, without its entering the kernel. */
static void cpu_time(void)
{
    struct timespec used = {0};
    pthread_t thread;
    clockid_t clock;

    handled = 0;
    pthread_create(&thread, NULL, spin, NULL);
    pthread_getcpuclockid(thread, &clock);
    while (used.tv_nsec < 20000000 && !used.tv_sec && !clock_gettime(clock, &used))
        usleep(1000);
    handled = 1;
    SHOW(pthread_join(thread, NULL) + (used.tv_nsec > 0));
}

static void threads(void)
{
    pthread_mutexattr_t robust;
    pthread_mutex_t mutex;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_t thread;
    struct timespec when;
    void *result;
    cpu_set_t cpus;

    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex, &robust);
    pthread_create(&thread, NULL, die_holding, &mutex);
    pthread_join(thread, NULL);
    SHOW(pthread_mutex_lock(&mutex) == EOWNERDEAD && !pthread_mutex_consistent(&mutex));
    clock_gettime(CLOCK_REALTIME, &when);
    when.tv_nsec = when.tv_nsec < 990000000 ? when.tv_nsec + 5000000 : when.tv_nsec;
    SHOW(pthread_cond_timedwait(&never, &mutex, &when));
    pthread_mutex_unlock(&mutex);
    pthread_create(&thread, NULL, wait_for_ever, NULL);
    SHOW(pthread_setname_np(thread, "another") || pthread_getname_np(thread, text, 16) ||
         !puts(text));
    SHOW(pthread_setschedparam(thread, SCHED_OTHER, &(struct sched_param){0}) + seteuid(getuid()));
    SHOW(pthread_cancel(thread) || pthread_join(thread, &result) || result != PTHREAD_CANCELED);
    SHOW(prctl(PR_SET_NAME, "a name of more than 15") || prctl(PR_GET_NAME, text) || !puts(text));
    sched_getaffinity(0, sizeof cpus, &cpus);
    for (int cpu = 0; cpu < 64; cpu++) {
        cpu_set_t one = {0};

        CPU_SET(cpu, &one);
        if (CPU_ISSET(cpu, &cpus) &&
            (sched_setaffinity(0, sizeof one, &one) || sched_getcpu() != cpu))
            puts("on the wrong CPU");
    }
    SHOW(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}) + dup(1));
}

/* Each line lies across the end of a page. */
static void *write_lines(void *line)
{
    for (int i = 0; i < 300; i++)
        if (write(STDOUT_FILENO, line, 4) != 4)
            abort();
    return NULL;
}

static int lines(void)
{
    char *line = (char *)mmap(NULL, 2 * PAGE, RW, ANON, -1, 0) + PAGE - 2;
    pthread_t other;

    memcpy(line, "abc\n", sizeof "abc\n");
    pthread_create(&other, NULL, write_lines, line);
    write_lines(line);
    return pthread_join(other, NULL);
}

int main(int argc, char **argv)
{
    char folder[] = "/tmp/calls-XXXXXX";

    if (argc > 1 && strcmp(argv[1], "lines") == 0)
        return lines();
    umask(022);
    if (!mkdtemp(folder) || chdir(folder))
        return 1;
    files();
    names();
    memory();
    signals();
    waiting();
    cpu_time();
    threads();
    queued_signals();
    return rmdir(folder) ? 1 : 42;
}
