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

/* The state at each byte of a function, RBP_UNKNOWN where no path leads; NULL if paths disagree.
 * Sets `*returns` if a path ends in a RET with the stack as it began. g_free() it. */
static struct state *follow_paths(struct binary *b, const struct symbol *f, bool *returns)
{
    struct state *seen = g_new0(struct state, f->size);
    g_autoptr(GArray) paths = g_array_new(false, false, sizeof(struct state));
    struct state s = {.address = f->start, .rbp = RBP_CALLERS};
    struct instruction i;

    *returns = false;
    for (g_array_append_val(paths, s); paths->len;) {
        s = g_array_index(paths, struct state, paths->len - 1);
        g_array_set_size(paths, paths->len - 1);

        const uint64_t at = s.address - f->start;

        if (at >= f->size || !decode_at(b, s.address, &i))
            continue;
        if (seen[at].address == s.address) {
            if (seen[at].rbp == s.rbp && (s.rbp == RBP_OWN || seen[at].depth == s.depth))
                continue;
            g_free(seen);
            return NULL;
        }
        /* A jump may land inside an instruction, as past a LOCK prefix. */
        for (uint64_t byte = at; byte < min_u64(at + i.info.length, f->size); byte++)
            if (seen[byte].address != f->start + byte)
                seen[byte] = s;
        *returns |= i.info.mnemonic == ZYDIS_MNEMONIC_RET && s.depth == 0;
        s = step(s, &i, binary_word_size(b));
        if (falls_through(&i))
            g_array_append_val(paths, s);
        s.address = branch_target(&i);
        if (s.address && i.info.mnemonic != ZYDIS_MNEMONIC_CALL)
            g_array_append_val(paths, s);
    }
    return seen;
}

/* Local labels and the cold parts of functions are jumped to, with the stack in any state. */
static bool is_entry_point(const struct symbol *s)
{
    return s && s->name && s->start && s->size <= FUNCTION_LIMIT && !strstr(s->name, ".cold") &&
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
        bool returns;
        struct state *states = follow_paths(b, function, &returns);
        const struct state s = states ? states[address - function->start] : (struct state){0};

        g_free(states);
        rule.rbp = s.rbp;
        rule.hint = s.rbp == RBP_UNKNOWN ? NO_HINT : stack_hint_at(s.depth, binary_word_size(b));
    }
    return rule;
}

static struct unwind_rule rule_of_state(const struct state *s, int64_t word)
{
    const bool saved = s->saved_depth > 0 && s->saved_depth < INT16_MAX - word;

    if (s->rbp == RBP_OWN)
        return (struct unwind_rule){
            .kind = UNWIND_RBP, .cfa = (int32_t)(2 * word), .rbp = (int16_t)(-2 * word)};
    if (s->rbp == RBP_UNKNOWN || s->depth < 0 || s->depth > INT32_MAX - word ||
        (s->rbp == RBP_CLOBBERED && !saved))
        return (struct unwind_rule){.kind = UNWIND_NO_ROW};
    return (struct unwind_rule){
        .kind = UNWIND_RSP,
        .cfa = (int32_t)(s->depth + word),
        .rbp = (int16_t)(s->rbp == RBP_CLOBBERED ? -(s->saved_depth + word) : 0)};
}

struct unwind_rule *unwind_rules_inferred(struct binary *b, const struct symbol *function)
{
    bool returns = false;
    struct state *states = is_entry_point(function) ? follow_paths(b, function, &returns) : NULL;
    struct unwind_rule *rules =
        states && returns ? g_new(struct unwind_rule, function->size) : NULL;

    for (uint64_t at = 0; rules && at < function->size; at++)
        rules[at] = rule_of_state(&states[at], binary_word_size(b));
    g_free(states);
    return rules;
}
