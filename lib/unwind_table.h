/* A binary's .eh_frame, compiled by the host into a form that an NMI can search in bounded time.
 *
 *     header   struct unwind_header
 *     rules    struct unwind_rule[rules]   each distinct rule once
 *     buckets  uint32_t[buckets]           the row in force at the start of each 64 bytes of code
 *     starts   uint32_t[rows + 1]          where each row begins, rising; the last is UINT32_MAX
 *     rule_of  uint16_t[rows]
 *
 * Code is named by its offset in the file, less `base`. The kernel trusts none of it. */
#pragma once

#include "lib/base.h"

#define UNWIND_MAGIC        0x31574e55 /* "UNW1" */
#define UNWIND_BUCKET_SHIFT 6

struct unwind_header {
    uint32_t magic, rules, buckets, rows;
    uint64_t base;
};

enum unwind_kind {
    UNWIND_NO_ROW,    /* follow the frame pointer */
    UNWIND_RSP,       /* CFA = RSP + cfa */
    UNWIND_RBP,       /* CFA = RBP + cfa */
    UNWIND_REGISTER,  /* CFA = another register + cfa */
    UNWIND_REALIGNED, /* CFA = [RBP + cfa] */
    UNWIND_SIGNAL,    /* a signal's trampoline: RSP, then RIP, are at RSP + cfa */
    UNWIND_ROOT,      /* there is no caller */
    UNWIND_UNKNOWN,   /* the caller cannot be found */
};

/* The return address is in the word below the CFA, which is the caller's RSP. */
struct unwind_rule {
    int32_t cfa;
    int16_t rbp, rbx;  /* where the caller's are saved, from the CFA; 0 if they are unchanged */
    uint8_t kind;      /* enum unwind_kind */
    uint8_t base;      /* UNWIND_REGISTER's, by its x86-64 DWARF number */
    uint8_t realigned; /* 1: the caller's RBP is at [RBP], and `rbx` is from RBP */
    uint8_t reserved;
};

_Static_assert(sizeof(struct unwind_header) == 24 && sizeof(struct unwind_rule) == 12, "layout");

struct unwind_table {
    const struct unwind_rule *rule;
    const uint32_t *bucket, *start;
    const uint16_t *rule_of;
    uint64_t base, size; /* the file offsets that it covers; size is 0 in an empty table */
};

/* Checks every index in `data`, which is 8-byte aligned and must never change afterwards. On
 * failure the table is empty, and so has no row for any code. */
bool unwind_table_open(struct unwind_table *table, struct bytes data);

/* The rule for code at `offset` from the base, below table->size. At most 64 steps. */
static inline const struct unwind_rule *unwind_table_find(const struct unwind_table *table,
                                                          uint64_t offset)
{
    uint64_t row = table->bucket[offset >> UNWIND_BUCKET_SHIFT];

    while (table->start[row + 1] <= offset)
        row++;
    return &table->rule[table->rule_of[row]];
}
