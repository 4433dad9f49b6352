/* Programs that the tests profile, or that misbehave: `scenes NAME [ARGUMENT]`. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define SCENE __attribute__((noinline)) static void
#define PAGE  4096L
#define MIB   (1L << 20)
#define RW    (PROT_READ | PROT_WRITE)
#define ANON  (MAP_PRIVATE | MAP_ANONYMOUS)

#define KERNEL_TEXT   0xffffffff80202000
#define NON_CANONICAL 0x8000000000000000

#define SPIN(rounds) for (volatile long i = 0; i < (rounds); i++)

/* Made here, so that a kernel sample's innermost user frame is the scene itself. */
#define CALL(number) \
    __asm__ volatile("syscall" : "=a"(result) : "a"(number) : "rcx", "r11", "memory")

static const char *argument;
static long result;

SCENE ping(void)
{
    for (int round = 0; round < 4000; round++) {
        SPIN(100);
        CALL(SYS_sched_yield);
    }
}

SCENE pong(void)
{
    for (int round = 0; round < 4000; round++) {
        SPIN(130);
        CALL(SYS_sched_yield);
    }
}

SCENE reader(void)
{
    static char block[16 * PAGE];
    const int fd = open("/dev/zero", O_RDONLY);

    for (int round = 0; round < 300; round++) {
        result = read(fd, block, sizeof block);
        SPIN(2000);
    }
}

static void *work(void *name)
{
    prctl(PR_SET_NAME, name);
    SPIN(50000000); /* long enough for a tick, however busy the host */
    return NULL;
}

SCENE workers(void)
{
    static char *const names[] = {"w0", "w1", "w2", "w3"};
    pthread_t threads[4];

    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work, names[i]);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

/* Spins and makes calls with these in RBP and RSP. */
__attribute__((noinline)) static void spin_with(uint64_t rbp, uint64_t rsp)
{
    __asm__ volatile("mov %%rbp, %%r12; mov %%rsp, %%r13; mov %0, %%rbp; mov %1, %%rsp;"
                     "mov $100, %%ebx;"
                     "1: mov $150, %%ecx; 2: loop 2b; mov %2, %%eax; syscall; dec %%ebx; jnz 1b;"
                     "mov %%r12, %%rbp; mov %%r13, %%rsp"
                     :
                     : "D"(rbp), "S"(rsp), "i"(SYS_getpid)
                     : "rax", "rbx", "rcx", "r11", "r12", "r13", "memory");
}

SCENE garbage(void)
{
    uint64_t *page = mmap(NULL, 2 * PAGE, RW, ANON, -1, 0);
    const uint64_t at = (uint64_t)page;
    const uint64_t values[] = {0,  0x1234000, NON_CANONICAL, KERNEL_TEXT,  0xffff800000202000,
                               at, at + 16,   at + PAGE - 8, at + PAGE - 3};

    munmap(page + PAGE / 8, PAGE);
    page[0] = at; /* a cycle */
    page[1] = (uint64_t)garbage + 1;
    page[2] = KERNEL_TEXT; /* a frame that leads into the kernel */
    page[3] = KERNEL_TEXT + 64;
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        for (size_t j = 0; j < sizeof values / sizeof *values; j++)
            spin_with(values[i], values[j]);
    puts("finished");
}

/* Maps two files of code at one address in turn, and runs each. */
SCENE mappings(void)
{
    static const unsigned char loop[] = {0xb9, 0, 0, 0x20, 0, 0xe2, 0xfe, 0xc3};
    char *const at = (char *)0x10000000;

    for (int i = 0; i < 2; i++) {
        const int fd = open(i ? "/tmp/second" : "/tmp/first", O_RDWR | O_CREAT, 0700);

        result = pwrite(fd, loop, sizeof loop, PAGE);
        ((void (*)(void))mmap(at, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd,
                              PAGE))();
        result = (long)mmap(at + 16 * PAGE, PAGE, RW, MAP_SHARED | MAP_FIXED, fd, 0);
    }
    mprotect(mmap(at + 32 * PAGE, PAGE, RW, ANON | MAP_FIXED, -1, 0), PAGE, PROT_READ | PROT_EXEC);
}

SCENE varying(void)
{
    struct timespec before, after;

    clock_gettime(CLOCK_REALTIME, &before);
    usleep(250000);
    clock_gettime(CLOCK_REALTIME, &after);
    getrandom(&result, sizeof result, 0);
    printf("%ld %ld %lx %p %p %p\n", before.tv_sec,
           (after.tv_sec - before.tv_sec) * 1000 + (after.tv_nsec - before.tv_nsec) / 1000000,
           result, (void *)varying, (void *)&after, (void *)stdout);
}

SCENE unknown(void)
{
    for (int i = 0; i < 3; i++)
        printf("%d\n", syscall(SYS_swapoff, "") == -1 && errno == ENOSYS);
}

SCENE enomem(void)
{
    long count = 0;

    for (char *block; (block = malloc(MIB)); count++) /* NOLINT */
        for (long at = 0; at < MIB; at += PAGE)
            ((volatile char *)block)[at] = 1;
    printf("%ld\n", errno == ENOMEM ? count : -1);
}

SCENE hog(void)
{
    for (volatile char *at = mmap(NULL, 65536 * MIB, RW, ANON | MAP_NORESERVE, -1, 0);; at += PAGE)
        *at = 1;
}

/* Takes fresh memory for as long as a hog beside it lasts. */
SCENE modest(void)
{
    for (int round = 0; round < 2000; round++) {
        munmap(memset(mmap(NULL, 8 * PAGE, RW, ANON, -1, 0), 1, 8 * PAGE), 8 * PAGE);
        sched_yield();
    }
    puts("unharmed");
}

SCENE deadlock(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);
    result++;
}

static volatile char *volatile vanishing;

static void *write_for_ever(void *unused)
{
    for (; vanishing; result++)
        *vanishing = 1;
    return unused;
}

/* The other thread must fault, which it does only if its TLB is flushed. */
SCENE shootdown(void)
{
    pthread_t thread;

    vanishing = mmap(NULL, PAGE, RW, ANON, -1, 0);
    pthread_create(&thread, NULL, write_for_ever, NULL);
    while (!*vanishing)
        sched_yield();
    mprotect((void *)vanishing, PAGE, PROT_READ);
    pthread_join(thread, NULL);
}

static void spoil_context(int signal, siginfo_t *info, void *context)
{
    mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;

    (void)signal, (void)info;
    if (strcmp(argument, "rip") == 0)
        saved->gregs[REG_RIP] = (greg_t)NON_CANONICAL;
    saved->gregs[REG_EFL] |= 0x1e7000; /* IOPL, NT, VM, AC, VIF and VIP */
    saved->gregs[REG_EFL] &= ~0x200;
    saved->gregs[REG_CSGSFS] = 0x0010000000000008; /* ring 0's */
    saved->fpregs->mxcsr |= 0xffff0000;
    memset((char *)saved->fpregs + 512, 0xff, 64);
}

static int recurse(int depth) /* NOLINT */
{
    volatile char frame[200] = {0};

    return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

#define WHEN(name) if (strcmp(argument, name) == 0)

SCENE fault(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = spoil_context, .sa_flags = SA_SIGINFO},
              NULL);
    WHEN("null") *vanishing = 1; /* NOLINT */
    WHEN("kernel") result = *(volatile long *)KERNEL_TEXT;
    WHEN("stack") result = recurse(0);
    WHEN("abort") abort();
    WHEN("divide") __asm__ volatile("xor %%ecx, %%ecx; div %%ecx" : : : "rax", "rcx", "rdx");
    WHEN("opcode") __asm__ volatile("ud2");
    WHEN("breakpoint") __asm__ volatile("int3");
    WHEN("port") __asm__ volatile("out %al, $0xf4");
    WHEN("vector") __asm__ volatile("int $0xf0");
    WHEN("sysenter") __asm__ volatile("sysenter");
    WHEN("step")
    __asm__ volatile("mov %%ss, %%edx; mov $39, %%eax; pushf; orw $0x4100, (%%rsp); popf; mov "
                     "%%edx, %%ss; syscall; nop"
                     :
                     :
                     : "rax", "rcx", "rdx", "r11");
    WHEN("rip") raise(SIGUSR1);
    WHEN("ring0") __asm__ volatile("cli" : : "r"(raise(SIGUSR1)));
    WHEN("base") result = syscall(SYS_arch_prctl, 0x1002, NON_CANONICAL) == -1 ? raise(SIGTERM) : 0;
    result++;
}

int main(int argc, char **argv)
{
#define ENTRY(name) \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {ENTRY(ping),      ENTRY(pong),     ENTRY(reader),  ENTRY(workers),
                  ENTRY(garbage),   ENTRY(mappings), ENTRY(varying), ENTRY(unknown),
                  ENTRY(enomem),    ENTRY(hog),      ENTRY(modest),  ENTRY(deadlock),
                  ENTRY(shootdown), ENTRY(fault)};

    argument = argv[argc - 1];
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].run();
            return 0;
        }
    }
    return 2;
}
