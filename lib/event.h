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
    EVENT_CPU_CLOCK,
    EVENT_RAW,
};

struct event {
    char name[EVENT_NAME_MAX];
    enum event_kind kind;
    uint32_t modes; /* enum event_modes; never none */
    uint64_t raw;   /* EVENT_RAW's code */
};

/* Parses NAME[:u|:k|:uk]. Returns false if there is no such event. */
bool event_parse(const char *text, size_t length, struct event *event);
