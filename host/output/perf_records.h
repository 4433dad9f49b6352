/* The data section of a perf.data file, and the packing that its other parts share. The file is in
 * the host's byte order, which perf tells from its magic number. */
#pragma once

#include <linux/perf_event.h>
#include <stdio.h>

#include "host/profile/profile.h"

#define PERF_SAMPLE_FIELDS                                                          \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
     PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CGROUP)

#define PERF_EVENT_ID(event) ((uint64_t)(event) + 1)
#define PERF_KERNEL_PID      UINT32_MAX

/* Returns the section's size. With no `out` that is all it does. */
uint64_t perf_records_write(struct profile *p, FILE *out);

/* The path under which perf is to look for a binary. */
const char *perf_path(struct profile *p, struct binary *b);

static inline void pack_u64(GByteArray *to, uint64_t value)
{
    g_byte_array_append(to, (const uint8_t *)&value, sizeof value);
}

static inline void pack_u32(GByteArray *to, uint32_t value)
{
    g_byte_array_append(to, (const uint8_t *)&value, sizeof value);
}

/* With a NUL, and more of them up to a multiple of 8 bytes. */
void pack_text(GByteArray *to, const char *text);

/* A record begins with a header whose size is filled in at its end. */
void pack_record_header(GByteArray *to, uint32_t type, unsigned misc);
void pack_record_size(GByteArray *record);
