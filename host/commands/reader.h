/* What every verb that reads a log shares: its options, and opening the log as a profile. */
#pragma once

#include "host/profile/profile.h"
#include "host/util/options.h"

#define DEFAULT_LOG "nmiprof.log"

/* Filled by the tables below. */
extern struct reader_options {
    char *input, *image, *symfs, *run, *event;
    gboolean strict;
    int inlines; /* 1 after --inline, 0 after --no-inline, else -1 */
} reader_options;

extern const GOptionEntry input_option[];    /* -i */
extern const GOptionEntry reading_options[]; /* -k, --symfs, --run, --strict */
extern const GOptionEntry view_options[];    /* -e, --inline, --no-inline */

enum reader_flags {
    READ_OTHERS = 1 << 0,   /* keep the workload's output, for a log that is to be rewritten */
    READ_QUIETLY = 1 << 1,  /* the verb tells of caveats_of_run() itself */
    READ_ANYTHING = 1 << 2, /* accept a run that failed or only counted, and leave --strict to
                               the caller */
};

/* Opens `path`, or if that is NULL the log of -i. Warns of damage and loss. Dies on failure. */
struct profile *reader_open(const char *path, unsigned flags);
void reader_close(struct profile *p);

/* The log of -i. */
const char *reader_input(void);

/* Dies if `output` is the log of -i; or if `p` is given, any binary that has been read for it. */
void reader_protect_inputs(const char *output, const struct profile *p);

/* Dies if --strict is given and the profile is not whole. */
void reader_enforce_strict(const struct profile *p);

/* For an output that holds one event: selects the first with samples unless -e has chosen. */
unsigned reader_single_event(struct profile *p);

static inline bool reader_inlines(bool by_default)
{
    return reader_options.inlines < 0 ? by_default : reader_options.inlines;
}
