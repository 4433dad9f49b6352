/* Frame rules for code with no call-frame information: follows every path from the function's
 * entry, keeping count of the stack pointer and of what RBP holds. */
#include <string.h>

#include "host/symbols/decode.h"
#include "host/symbols/frame_rule.h"
#include "host/symbols/symtab.h"

#define FUNCTION_LIMIT (16 * KIB)
#define UNKNOWN_DEPTH  INT64_MIN

/* Before the instruction at `address`. Depths are bytes below the return address. */
struct state {
    uint64_t address;
    int64_t depth;
    int64_t saved_depth; /* of the caller's RBP, or 0 if it has not been pushed */
    enum rbp_state rbp;
};

static int64_t depth_after(const struct instruction *i, int64_t depth, int64_t word)
{
    const ZydisMnemonic m = i->info.mnemonic;
    const bool by_constant =
        operand_is(i, 0, ZYDIS_REGISTER_RSP) && i->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

    if (depth == UNKNOWN_DEPTH || !writes_register(i, ZYDIS_REGISTER_RSP))
        return depth;
    if (m == ZYDIS_MNEMONIC_CALL) /* a call to the next instruction is a push */
        return branch_target(i) == instruction_end(i) ? depth + word : depth;
    if (m == ZYDIS_MNEMONIC_PUSH || m == ZYDIS_MNEMONIC_PUSHFQ || m == ZYDIS_MNEMONIC_PUSHFD)
        return depth + word;
    if (m == ZYDIS_MNEMONIC_POP || m == ZYDIS_MNEMONIC_POPFQ || m == ZYDIS_MNEMONIC_POPFD)
        return operand_is(i, 0, ZYDIS_REGISTER_RSP) ? UNKNOWN_DEPTH : depth - word;
    if (by_constant && m == ZYDIS_MNEMONIC_SUB)
        return depth + i->operands[1].imm.value.s;
    if (by_constant && m == ZYDIS_MNEMONIC_ADD)
        return depth - i->operands[1].imm.value.s;
    return UNKNOWN_DEPTH;
}

static struct state step(struct state s, const struct instruction *i, int64_t word)
{
    const struct state before = s;

    s.address = instruction_end(i);
    s.depth = depth_after(i, s.depth, word);
    if (i->info.mnemonic == ZYDIS_MNEMONIC_PUSH && operand_is(i, 0, ZYDIS_REGISTER_RBP) &&
        s.rbp == RBP_CALLERS) {
        s.saved_depth = s.depth;
    } else if (sets_up_frame(i) && s.depth == word && s.saved_depth == word) {
        s.rbp = RBP_OWN;
    } else if (drops_frame(i) && s.rbp == RBP_OWN) {
        s = (struct state){.address = s.address, .rbp = RBP_CALLERS};
    } else if (drops_frame(i) && s.saved_depth > 0 && before.depth == s.saved_depth) {
        s.rbp = RBP_CALLERS;
    } else if (writes_register(i, ZYDIS_REGISTER_RBP)) {
        s.rbp = RBP_CLOBBERED;
    }
    return s;
}

static bool falls_through(const struct instruction *i)
{
    const ZydisInstructionCategory category = i->info.meta.category;

    return category != ZYDIS_CATEGORY_RET && category != ZYDIS_CATEGORY_UNCOND_BR &&
           category != ZYDIS_CATEGORY_SYSRET && i->info.mnemonic != ZYDIS_MNEMONIC_UD2;
}

/* Finds the state at the instruction that holds `address`. Paths that disagree make it unknown. */
static struct state follow_paths(struct binary *b, const struct symbol *f, uint64_t address)
{
    struct state *seen = g_new0(struct state, f->size);
    g_autoptr(GArray) paths = g_array_new(false, false, sizeof(struct state));
    struct state found = {.rbp = RBP_UNKNOWN}, s = {.address = f->start, .rbp = RBP_CALLERS};
    struct instruction i;

    for (g_array_append_val(paths, s); paths->len;) {
        s = g_array_index(paths, struct state, paths->len - 1);
        g_array_set_size(paths, paths->len - 1);
        if (s.address - f->start >= f->size || !decode_at(b, s.address, &i))
            continue;

        struct state *old = &seen[s.address - f->start];

        if (old->address && (old->rbp != s.rbp || (s.rbp != RBP_OWN && old->depth != s.depth))) {
            found.rbp = RBP_UNKNOWN;
            break;
        }
        if (old->address)
            continue;
        *old = s;
        if (address - s.address < i.info.length)
            found = s;
        s = step(s, &i, binary_word_size(b));
        if (falls_through(&i))
            g_array_append_val(paths, s);
        s.address = branch_target(&i);
        if (s.address && i.info.mnemonic != ZYDIS_MNEMONIC_CALL)
            g_array_append_val(paths, s);
    }
    g_free(seen);
    return found;
}

/* Local labels and the cold parts of functions are jumped to, with the stack in any state. */
static bool is_entry_point(const struct symbol *s)
{
    return s && s->name && s->size <= FUNCTION_LIMIT && !strstr(s->name, ".cold") &&
           (s->type == STT_FUNC || s->binding != STB_LOCAL);
}

struct frame_rule frame_rule_inferred(struct binary *b, uint64_t address, bool in_call)
{
    const struct symbol *function = symbol_at(b, address);
    struct frame_rule rule = {.rbp = RBP_UNKNOWN, .hint = NO_HINT, .inferred = true};
    struct instruction i;

    if (!in_call && decode_at(b, address, &i) && i.info.mnemonic == ZYDIS_MNEMONIC_RET) {
        rule.hint = 0;
        rule.rbp = RBP_CALLERS;
    } else if (is_entry_point(function)) {
        const struct state s = follow_paths(b, function, address);

        rule.rbp = s.rbp;
        rule.hint = s.rbp == RBP_UNKNOWN ? NO_HINT : stack_hint_at(s.depth, binary_word_size(b));
    }
    return rule;
}
