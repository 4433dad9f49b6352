/* Sending signals, masking them, and deciding what each does (signal(7)). */
#include "kernel/linux/clock.h"
#include "kernel/linux/process.h"
#include "kernel/linux/user.h"
#include "kernel/log.h"
#include "lib/format.h"

#define DEFAULT_HANDLER 0
#define IGNORE_HANDLER  1

#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define HARMLESS                                                                             \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH) | \
     SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))

static struct signal_action *action_for(unsigned signal)
{
    return &this_process()->signals.actions[signal - 1];
}

static bool is_ignored(const struct process *process, unsigned signal)
{
    const user_ptr handler = process->signals.actions[signal - 1].handler;

    return handler == IGNORE_HANDLER ||
           (handler == DEFAULT_HANDLER && HARMLESS & SIGNAL_BIT(signal));
}

/* Finds a thread for each of the process's signals in `set`. */
static void alert_takers(const struct process *process, uint64_t set)
{
    FOR_EACH_THREAD (thread, process) {
        if (set & ~thread->signals.blocked)
            task_interrupt(&thread->task);
        set &= thread->signals.blocked;
    }
}

void signal_send(struct process *process, struct thread *thread, unsigned signal, int code)
{
    struct pending_signals *pending = thread ? &thread->signals.pending : &process->signals.pending;
    const uint64_t bit = SIGNAL_BIT(signal);

    if (is_ignored(process, signal) && !((thread ?: process->threads)->signals.blocked & bit))
        return;
    pending->set |= bit;
    pending->codes[signal - 1] = (int16_t)code;
    wake_all(&process->signals); /* sigtimedwait() */
    if (!thread)
        alert_takers(process, bit);
    else if (!(thread->signals.blocked & bit))
        task_interrupt(&thread->task);
}

static uint64_t pending_set(void)
{
    return this_thread()->signals.pending.set | this_process()->signals.pending.set;
}

/* The lowest pending signal in `set`, or 0. */
static unsigned first_pending(uint64_t set)
{
    return (unsigned)__builtin_ffsll((int64_t)(pending_set() & set));
}

static siginfo_t take(unsigned signal)
{
    struct pending_signals *pending = &this_thread()->signals.pending;
    siginfo_t info = {0};

    if (!(pending->set & SIGNAL_BIT(signal)))
        pending = &this_process()->signals.pending;
    pending->set &= ~SIGNAL_BIT(signal);
    info.si_signo = (int)signal;
    info.si_code = pending->codes[signal - 1];
    info.si_pid = info.si_code == SI_KERNEL ? 0 : (int)this_process()->pid;
    info.si_uid = user_uid;
    return info;
}

bool signal_waits(void)
{
    const struct thread *thread = this_thread();

    return thread->process->exiting ||
           (thread->signals.pending.set | thread->process->signals.pending.set) &
               ~thread->signals.blocked;
}

bool signal_restarts(void)
{
    const unsigned signal = first_pending(~this_thread()->signals.blocked);

    return signal && (is_ignored(this_process(), signal) || action_for(signal)->flags & SA_RESTART);
}

void signal_set_mask(uint64_t blocked)
{
    this_thread()->signals.blocked = blocked & ~UNBLOCKABLE;
    if (this_process()->signals.pending.set & blocked)
        alert_takers(this_process(), this_process()->signals.pending.set & blocked);
}

int signal_borrow_mask(user_ptr mask, uint64_t size)
{
    struct thread_signals *own = &this_thread()->signals;
    uint64_t blocked;
    const int error = !mask                    ? 0
                      : size != sizeof blocked ? -EINVAL
                                               : user_read(&blocked, mask, size);

    if (error || !mask)
        return error;
    own->saved_mask = own->blocked;
    own->mask_is_borrowed = true;
    signal_set_mask(blocked);
    return 0;
}

void signal_restore_mask(void)
{
    struct thread_signals *own = &this_thread()->signals;

    if (own->mask_is_borrowed)
        signal_set_mask(own->saved_mask);
    own->mask_is_borrowed = false;
}

static _Noreturn void die_of(const struct trap_frame *frame, unsigned signal, const char *cause)
{
    if (!this_process()->exiting && signal != SIGPIPE) /* of which a shell says nothing either */
        sampler_send_backtrace(frame, cause);
    process_exit(this_process(), STATUS_SIGNAL + signal);
    thread_exit();
}

/* Enters the signal's handler, or dies of it for `cause`. */
static void act(struct trap_frame *frame, const siginfo_t *info, const char *cause)
{
    const unsigned signal = (unsigned)info->si_signo;
    struct thread_signals *own = &this_thread()->signals;
    struct signal_action *action = action_for(signal);

    if (action->handler <= IGNORE_HANDLER || own->blocked & SIGNAL_BIT(signal))
        die_of(frame, signal, cause);
    if (this_space()->end < BIT(32)) {
        log_notice("%s: the signal handlers of 32-bit programs are not run", this_thread()->name);
        die_of(frame, signal, cause);
    }
    if (!sigframe_push(frame, action, info, own->mask_is_borrowed ? own->saved_mask : own->blocked))
        die_of(frame, SIGSEGV, signal == SIGSEGV ? cause : "a signal's handler cannot be entered");
    own->mask_is_borrowed = false;
    signal_set_mask(own->blocked | action->mask |
                    (action->flags & SA_NODEFER ? 0 : SIGNAL_BIT(signal)));
    if (action->flags & SA_RESETHAND)
        action->handler = DEFAULT_HANDLER;
}

void signal_deliver(struct trap_frame *frame)
{
    if (this_process()->exiting)
        thread_exit();

    const unsigned signal = first_pending(~this_thread()->signals.blocked);
    const siginfo_t info = take(signal);
    char cause[32];

    format_string(cause, sizeof cause, "%s signal %u",
                  signal == SIGABRT ? "aborted by" : "killed by", signal);
    if (!is_ignored(this_process(), signal))
        act(frame, &info, cause);
}

void signal_fault(struct trap_frame *frame, unsigned signal, int code, uint64_t address,
                  const char *cause)
{
    siginfo_t info = {0};

    info.si_signo = (int)signal;
    info.si_code = code;
    info.si_addr = (void *)address;
    act(frame, &info, cause);
}

/* The mask is 8 bytes after three words, in 32-bit programs too. */
SYSCALL(rt_sigaction, unsigned signal, user_ptr given, user_ptr old, uint64_t size)
{
    const uint64_t mask_at = 3 * this_thread()->word_size;
    uint64_t words[3], mask;

    if (size != sizeof mask || signal - 1 >= SIGNAL_COUNT ||
        (given && UNBLOCKABLE & SIGNAL_BIT(signal)))
        return -EINVAL;

    const struct signal_action was = *action_for(signal);

    if (given) {
        if (user_read_words(words, given, 3) || user_read(&mask, given + mask_at, size))
            return -EFAULT;
        *action_for(signal) =
            (struct signal_action){words[0], words[1], words[2], mask & ~UNBLOCKABLE};
    }
    if (given && is_ignored(this_process(), signal)) {
        this_process()->signals.pending.set &= ~SIGNAL_BIT(signal);
        FOR_EACH_THREAD (thread, this_process())
            thread->signals.pending.set &= ~SIGNAL_BIT(signal);
    }
    if (!old)
        return 0;
    return user_write_words(old, (uint64_t[]){was.handler, was.flags, was.restorer}, 3)
               ?: user_write(old + mask_at, &was.mask, size);
}

SYSCALL(rt_sigprocmask, unsigned how, user_ptr given, user_ptr old, uint64_t size)
{
    const uint64_t was = this_thread()->signals.blocked;
    uint64_t set;

    if (size != sizeof set || (given && how > SIG_SETMASK))
        return -EINVAL;
    if (given && user_read(&set, given, size))
        return -EFAULT;
    if (given)
        signal_set_mask(how == SIG_BLOCK ? was | set : how == SIG_UNBLOCK ? was & ~set : set);
    return old ? user_write(old, &was, size) : 0;
}

SYSCALL(rt_sigpending, user_ptr to, uint64_t size)
{
    const uint64_t set = pending_set() & this_thread()->signals.blocked;

    return size > sizeof set ? -EINVAL : user_write(to, &set, size);
}

SYSCALL(pause, void)
{
    while (!thread_wait((uint64_t)this_thread(), ALL_BITS, NEVER))
        ;
    return -EINTR;
}

SYSCALL(rt_sigsuspend, user_ptr mask, uint64_t size)
{
    return mask ? signal_borrow_mask(mask, size) ?: sys_pause() : -EFAULT;
}

SYSCALL(rt_sigtimedwait, user_ptr wanted, user_ptr to, user_ptr timeout, uint64_t size)
{
    uint64_t set, deadline;
    int error = size != sizeof set ? -EINVAL : user_read(&set, wanted, size);

    for (error = error ?: deadline_read(&deadline, timeout, RELATIVE); !error;) {
        const unsigned signal = first_pending(set & ~UNBLOCKABLE);

        if (signal) {
            const siginfo_t info = take(signal);

            return to && user_write(to, &info, sizeof info) ? -EFAULT : (int64_t)signal;
        }
        error = thread_wait((uint64_t)&this_process()->signals, ALL_BITS, deadline);
    }
    return error == -ETIMEDOUT ? -EAGAIN : error == -ERESTART ? -EINTR : error;
}

/* A job sees no other, and is its own process group. */
static int64_t send_own(bool found, struct thread *thread, unsigned signal, int code)
{
    if (signal > SIGNAL_COUNT || !found)
        return found ? -EINVAL : -ESRCH;
    if (signal)
        signal_send(this_process(), thread, signal, code);
    return 0;
}

SYSCALL(kill, int pid, unsigned signal)
{
    const int own = (int)this_process()->pid;

    return send_own(!pid || pid == own || pid == -own, NULL, signal, SI_USER);
}

SYSCALL(tkill, int tid, unsigned signal)
{
    return tid <= 0 ? -EINVAL : send_own(thread_find(tid), thread_find(tid), signal, SI_TKILL);
}

SYSCALL(tgkill, uint32_t pid, int tid, unsigned signal)
{
    return pid == this_process()->pid ? sys_tkill(tid, signal) : -ESRCH;
}
