/* The walk by unwind tables (lib/unwind_table.h). It tracks RSP, RBP and RBX, the registers from
 * which compilers and the dynamic linker compute the CFA of a function that calls others. */
#include "arch/x86/stack_reader.h"

#define RED_ZONE  128
#define DWARF_RBX 3

/* Where Linux's signal frame has RBP and RBX, from the RSP that it saved. */
#define SIGNAL_RBP (-40)
#define SIGNAL_RBX (-32)

struct walk {
    struct stack_reader reader;
    const struct trap_frame *innermost; /* NULL after the first step */
    unsigned word;
    uint64_t low; /* nothing below this is read */
    uint64_t pc, sp, rbp, rbx;
};

static bool load(struct walk *w, uint64_t address, uint64_t *value)
{
    return reader_load(&w->reader, address, w->low, w->word, value);
}

static uint64_t offset_by(uint64_t address, int32_t offset)
{
    return address + (uint64_t)(int64_t)offset;
}

static bool register_value(const struct walk *w, unsigned number, uint64_t *value)
{
    const struct trap_frame *f = w->innermost;

    if (number == DWARF_RBX) {
        *value = w->rbx;
        return true;
    }
    if (!f || number > 15)
        return false;
    *value =
        (const uint64_t[]){f->rax, f->rdx, f->rcx, f->rbx, f->rsi, f->rdi, f->rbp, f->rsp,
                           f->r8,  f->r9,  f->r10, f->r11, f->r12, f->r13, f->r14, f->r15}[number];
    return true;
}

static bool find_cfa(struct walk *w, const struct unwind_rule *rule, uint64_t *cfa)
{
    uint64_t base = rule->kind == UNWIND_RSP ? w->sp : w->rbp;

    if (rule->kind == UNWIND_REALIGNED)
        return load(w, offset_by(base, rule->cfa), cfa);
    if (rule->kind == UNWIND_REGISTER && !register_value(w, rule->base, &base))
        return false;
    *cfa = offset_by(base, rule->cfa);
    return rule->kind <= UNWIND_REGISTER;
}

static bool restore_registers(struct walk *w, const struct unwind_rule *rule, uint64_t cfa)
{
    const uint64_t rbp = w->rbp;

    if (!rule->realigned)
        return (!rule->rbp || load(w, offset_by(cfa, rule->rbp), &w->rbp)) &&
               (!rule->rbx || load(w, offset_by(cfa, rule->rbx), &w->rbx));
    /* gcc keeps this rule after the epilogue has popped RBP, which is then outside the frame. */
    return rbp < w->sp || rbp >= cfa ||
           (load(w, rbp, &w->rbp) && (!rule->rbx || load(w, offset_by(rbp, rule->rbx), &w->rbx)));
}

static bool leave_signal_handler(struct walk *w, const struct unwind_rule *rule)
{
    const uint64_t saved_sp = offset_by(w->sp, rule->cfa);

    if (!load(w, offset_by(saved_sp, SIGNAL_RBP), &w->rbp) ||
        !load(w, offset_by(saved_sp, SIGNAL_RBX), &w->rbx) || !load(w, saved_sp + 8, &w->pc) ||
        !load(w, saved_sp, &w->sp))
        return false;
    w->pc++; /* it is no return address, but all that follows takes it for one */
    return true;
}

/* Moves the walk to the caller. */
static bool step(struct walk *w, const struct unwind_rule *rule)
{
    const int16_t pair = (int16_t)(2 * w->word);
    const struct unwind_rule by_frame_pointer = {
        .kind = UNWIND_RBP, .cfa = pair, .rbp = (int16_t)-pair};
    uint64_t cfa;

    if (rule && rule->kind == UNWIND_SIGNAL)
        return leave_signal_handler(w, rule);
    if (!rule || rule->kind == UNWIND_NO_ROW)
        rule = &by_frame_pointer;
    if (!find_cfa(w, rule, &cfa) || cfa <= w->sp || !load(w, cfa - w->word, &w->pc) ||
        !restore_registers(w, rule, cfa))
        return false;
    w->sp = cfa;
    return true;
}

void unwind_cfi(const struct unwind_space *space, const struct trap_frame *registers,
                uint64_t max_frames, struct unwind_segment *out)
{
    struct walk w = {.reader = {space, NO_PAGE, 0},
                     .innermost = registers,
                     .word = out->mode == MODE_USER32 ? 4 : 8,
                     .low = registers->rsp - min_u64(registers->rsp, RED_ZONE),
                     .pc = registers->rip,
                     .sp = registers->rsp,
                     .rbp = registers->rbp,
                     .rbx = registers->rbx};

    *out = (struct unwind_segment){.mode = out->mode, .end = STACK_CUT, .pc = w.pc};
    for (uint64_t inside = w.pc;; inside = w.pc - 1) {
        const struct code_range *range = code_map_find(space->code, inside);

        if (!range)
            return;
        if (!w.innermost)
            out->words[out->frames++] = w.pc;

        const uint64_t offset = inside - range->bias;
        const struct unwind_rule *rule =
            offset < range->table.size ? unwind_table_find(&range->table, offset) : NULL;

        if (rule && rule->kind != UNWIND_NO_ROW ? rule->kind == UNWIND_ROOT : !w.rbp) {
            out->end = STACK_ROOT;
            return;
        }
        if (out->frames == max_frames) {
            out->end = STACK_CAPPED;
            return;
        }
        if (!step(&w, rule))
            return;
        w.innermost = NULL;
    }
}
