/* The walk by unwind tables (lib/unwind_table.h). It tracks RSP, RBP and RBX, the registers from
 * which compilers and the dynamic linker compute the CFA of a function that calls others. */
#include "arch/x86/stack_reader.h"

#define RED_ZONE  128
#define DWARF_RBX 3

/* Where Linux's signal frame has RBP and RBX, from the RSP that it saved. */
#define SIGNAL_RBP (-40)
#define SIGNAL_RBX (-32)

struct walk {
    uint64_t pc, sp, rbp, rbx;
};

ALWAYS_INLINE uint64_t offset_by(uint64_t address, int32_t offset)
{
    return address + (uint64_t)(int64_t)offset;
}

/* Past the innermost frame, `f` is NULL and only RBX is known. */
static bool register_value(const struct walk *w, const struct trap_frame *f, unsigned number,
                           uint64_t *value)
{
    *value = w->rbx;
    if (number == DWARF_RBX || !f || number > 15)
        return number == DWARF_RBX;
    *value =
        (const uint64_t[]){f->rax, f->rdx, f->rcx, f->rbx, f->rsi, f->rdi, f->rbp, f->rsp,
                           f->r8,  f->r9,  f->r10, f->r11, f->r12, f->r13, f->r14, f->r15}[number];
    return true;
}

/* Moves the walk to the caller, given the CFA. */
ALWAYS_INLINE bool leave_frame(struct stack_reader *r, struct walk *w,
                               const struct unwind_rule *rule, uint64_t cfa, unsigned word)
{
    if (cfa <= w->sp || !reader_load(r, cfa - word, word, &w->pc))
        return false;
    w->sp = cfa;
    return (!rule->rbp || reader_load(r, offset_by(cfa, rule->rbp), word, &w->rbp)) &&
           (!rule->rbx || reader_load(r, offset_by(cfa, rule->rbx), word, &w->rbx));
}

static bool leave_realigned_frame(struct stack_reader *r, struct walk *w,
                                  const struct unwind_rule *rule, uint64_t cfa, unsigned word)
{
    const uint64_t rbp = w->rbp;
    /* gcc keeps this rule after the epilogue has popped RBP, which is then outside the frame. */
    const bool popped = rbp < w->sp || rbp >= cfa;

    return leave_frame(r, w, &(struct unwind_rule){0}, cfa, word) &&
           (popped || (reader_load(r, rbp, word, &w->rbp) &&
                       (!rule->rbx || reader_load(r, offset_by(rbp, rule->rbx), word, &w->rbx))));
}

static bool leave_signal_handler(struct stack_reader *r, struct walk *w,
                                 const struct unwind_rule *rule)
{
    const uint64_t saved_sp = offset_by(w->sp, rule->cfa);

    if (!reader_load(r, offset_by(saved_sp, SIGNAL_RBP), 8, &w->rbp) ||
        !reader_load(r, offset_by(saved_sp, SIGNAL_RBX), 8, &w->rbx) ||
        !reader_load(r, saved_sp + 8, 8, &w->pc) || !reader_load(r, saved_sp, 8, &w->sp))
        return false;
    w->pc++; /* it is no return address, but all that follows takes it for one */
    /* The handler may have had a stack of its own. */
    r->low = w->sp - min_u64(w->sp, RED_ZONE);
    return true;
}

/* Every kind of rule but the two common ones. */
static __attribute__((noinline)) bool leave_rare_frame(struct stack_reader *r, struct walk *w,
                                                       const struct trap_frame *innermost,
                                                       const struct unwind_rule *rule,
                                                       unsigned word)
{
    uint64_t cfa = offset_by(rule->kind == UNWIND_RSP ? w->sp : w->rbp, rule->cfa);

    switch (rule->kind) {
    case UNWIND_NO_ROW:
        return leave_frame(r, w, &(struct unwind_rule){.rbp = (int16_t)(-2 * (int)word)},
                           w->rbp + 2 * (uint64_t)word, word);
    case UNWIND_SIGNAL:
        return leave_signal_handler(r, w, rule);
    case UNWIND_REGISTER:
        if (!register_value(w, innermost, rule->base, &cfa))
            return false;
        cfa = offset_by(cfa, rule->cfa);
        break;
    case UNWIND_REALIGNED:
        if (!reader_load(r, cfa, word, &cfa))
            return false;
        break;
    case UNWIND_RSP:
    case UNWIND_RBP:
        break;
    default:
        return false;
    }
    return rule->realigned ? leave_realigned_frame(r, w, rule, cfa, word)
                           : leave_frame(r, w, rule, cfa, word);
}

ALWAYS_INLINE enum stack_end walk_up(struct stack_reader *r, const struct trap_frame *registers,
                                     uint64_t **out, const uint64_t *limit, unsigned word)
{
    static const struct unwind_rule no_row = {.kind = UNWIND_NO_ROW};
    const uint64_t *const first = *out;
    struct walk w = {registers->rip, registers->rsp, registers->rbp, registers->rbx};
    const struct code_range *range = code_map_find(r->space->code, w.pc);

    for (uint64_t inside = w.pc; range; *(*out)++ = w.pc) {
        const uint64_t offset = inside - range->bias;
        const struct unwind_rule *rule =
            LIKELY(offset < range->table.size) ? unwind_table_find(&range->table, offset) : &no_row;
        const unsigned kind = rule->kind;

        if (LIKELY((kind == UNWIND_RSP || kind == UNWIND_RBP) && !rule->realigned &&
                   *out < limit)) {
            if (!leave_frame(r, &w, rule, offset_by(kind == UNWIND_RSP ? w.sp : w.rbp, rule->cfa),
                             word))
                break;
        } else {
            struct walk copy = w; /* so that `w` can stay in registers */

            if (kind == UNWIND_ROOT || (kind == UNWIND_NO_ROW && !w.rbp))
                return STACK_ROOT;
            if (*out == limit)
                return STACK_CAPPED;
            if (!leave_rare_frame(r, &copy, *out == first ? registers : NULL, rule, word))
                break;
            w = copy;
        }
        inside = w.pc - 1;
        if (UNLIKELY(inside - range->start >= range->size) &&
            !(range = code_map_find(r->space->code, inside)))
            break;
    }
    return STACK_CUT;
}

uint64_t *unwind_cfi(struct unwind_space *space, const struct trap_frame *registers,
                     uint64_t max_frames, struct unwind_segment *out)
{
    struct stack_reader r = {space, registers->rsp - min_u64(registers->rsp, RED_ZONE), NO_PAGE, 0};
    uint64_t *end = out->words;

    out->pc = registers->rip;
    out->hints = 0;
    out->end =
        (uint8_t)(out->mode == MODE_USER32 ? walk_up(&r, registers, &end, end + max_frames, 4)
                                           : walk_up(&r, registers, &end, end + max_frames, 8));
    out->frames = (uint32_t)(end - out->words);
    return end;
}
