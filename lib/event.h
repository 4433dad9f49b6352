/* Events by name, as `-e` and the kernel command line give them. */
#pragma once

#include "lib/record.h"

#define EVENT_NAME_MAX 96

enum event_kind {
    EVENT_CYCLES,
    EVENT_INSTRUCTIONS,
    EVENT_REF_CYCLES,
    EVENT_BRANCHES,
    EVENT_BRANCH_MISSES,
    EVENT_CACHE_REFERENCES,
    EVENT_CACHE_MISSES,
    EVENT_NAMED_COUNTERS, /* how many there are above, which a core's counters count */
    EVENT_CPU_CLOCK = EVENT_NAMED_COUNTERS,
    EVENT_IBS_FETCH,
    EVENT_IBS_OP,
    EVENT_RAW,
};

struct event {
    char name[EVENT_NAME_MAX];
    enum event_kind kind;
    uint32_t modes; /* enum event_modes; never none */
    uint64_t raw;   /* EVENT_RAW's code */
};

/* Parses NAME[:u|:k|:uk][@LABEL]; a label takes the place of all before it as the event's name.
 * Returns false if there is no such event. */
bool event_parse(const char *text, size_t length, struct event *event);

/* An event in both modes, under its usual name. `kind` is not EVENT_RAW. */
struct event event_of_kind(enum event_kind kind);

static inline bool event_is_ibs(const struct event *event)
{
    return event->kind == EVENT_IBS_FETCH || event->kind == EVENT_IBS_OP;
}
