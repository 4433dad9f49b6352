/* What a frame-pointer walk is worth at one instruction, and where the caller really is.
 * docs/call-stacks.md has the reasoning. */
#pragma once

#include "host/symbols/symtab.h"
#include "lib/stack.h"
#include "lib/unwind_table.h"

#define NO_HINT HINT_SLOTS

enum rbp_state {
    RBP_UNKNOWN,   /* nothing is known of this code, so the walk is trusted */
    RBP_OWN,       /* it points at this function's frame: the walk is right */
    RBP_CALLERS,   /* it is as the caller left it: the walk skips the caller */
    RBP_CLOBBERED, /* it may hold anything */
    RBP_OUTERMOST, /* there is no caller */
};

struct frame_rule {
    enum rbp_state rbp;
    unsigned hint; /* the enum stack_hint that holds the return address, or NO_HINT */
    bool inferred; /* from the instructions, which is sound only if the function was called */
};

/* For a return address, pass the byte before it, and true. */
struct frame_rule frame_rule_at(struct binary *b, uint64_t address, bool in_call);

/* The same for code that has no call-frame information, by following its instructions. */
struct frame_rule frame_rule_inferred(struct binary *b, uint64_t address, bool in_call);

/* What the same inference gives an unwind table: a rule for each byte of a function. NULL unless
 * the function is seen to return, and so to have been called. g_free() it. */
struct unwind_rule *unwind_rules_inferred(struct binary *b, const struct symbol *function);

/* The hint for a return address that lies `bytes` above the stack pointer. */
static inline unsigned stack_hint_at(int64_t bytes, unsigned word_size)
{
    const uint64_t slot = (uint64_t)bytes / word_size;

    return bytes % word_size || slot >= HINT_STACK_WORDS ? NO_HINT : (unsigned)slot;
}
