/* Messages and exit codes. Each message is one line on stderr that begins "nmiprof: ". Its text
 * is made safe for a terminal, so paths and names from a log can be passed as they are. */
#pragma once

#include <glib.h>

enum exit_status {
    STATUS_OK = 0,
    STATUS_ERROR = 1, /* or a failed gate */
    STATUS_USAGE = 2,
    STATUS_SKIP = 77,
    STATUS_TIMEOUT = 124,
    STATUS_VM_FAILED = 125,
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
};

void note(const char *format, ...) G_GNUC_PRINTF(1, 2);
void warning(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* These leave through exit(), so atexit() handlers run. */
_Noreturn void die(const char *format, ...) G_GNUC_PRINTF(1, 2);
_Noreturn void die_with(int status, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Changes the status with which die() exits, from STATUS_ERROR. */
void set_failure_status(int status);

/* Makes GLib's fatal errors, which here mean that memory ran out, end as die() does. */
void catch_allocation_failures(void);
