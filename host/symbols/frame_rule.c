#include "host/symbols/frame_rule.h"

#include <dwarf.h>
#include <stdlib.h>

#include "host/symbols/decode.h"
#include "host/symbols/symtab.h"

#define SCAN_LIMIT 256 /* instructions */

/* DWARF's register numbers, from each psABI. */
struct registers {
    int sp, bp, pc;
    int64_t word;
};

static const struct registers amd64 = {.sp = 7, .bp = 6, .pc = 16, .word = 8};
static const struct registers ia32 = {.sp = 4, .bp = 5, .pc = 8, .word = 4};

enum {
    DWARF_R10 = 10,
    DWARF_R13 = 13,
    NO_REGISTER = -1,
};

/* Where a register of the caller's is. */
struct saved {
    enum {
        SAVED_UNDEFINED,
        SAVED_UNCHANGED,
        SAVED_AT_CFA, /* plus `offset` */
        SAVED_AT_RBP,
        SAVED_ELSEWHERE,
    } where;
    int64_t offset;
};

/* One row of call-frame information, as far as it matters here. */
struct row {
    struct binary *binary;
    const struct registers *r;
    uint64_t address, end;
    int cfa_register; /* NO_REGISTER if the CFA is no register plus a constant */
    int64_t cfa_offset;
    struct saved rbp, return_address;
};

static Dwarf_Frame *find_frame(struct binary *b, uint64_t address)
{
    Dwarf_Frame *frame;

    if (!b->read_cfi)
        b->eh_frame = dwarf_getcfi_elf(b->elf);
    b->read_cfi = true;
    if (!dwarf_cfi_addrframe(b->eh_frame, address, &frame))
        return frame;
    if (elf_section(binary_debug(b) ?: b->elf, ".debug_frame", NULL) &&
        !dwarf_cfi_addrframe(dwarf_getcfi(binary_dwarf(b)), address, &frame))
        return frame;
    return NULL;
}

static bool is_register_op(const Dwarf_Op *op, int *number, int64_t *offset)
{
    const bool extended = op->atom == DW_OP_bregx;

    *number = extended ? (int)op->number : op->atom - DW_OP_breg0;
    *offset = (int64_t)(extended ? op->number2 : op->number);
    return extended || (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31);
}

static bool apply_operator(uint8_t atom, uint64_t *left, uint64_t right)
{
    if (atom == DW_OP_and)
        *left &= right;
    else if (atom == DW_OP_ge)
        *left = (int64_t)*left >= (int64_t)right;
    else if (atom == DW_OP_shl && right < 64)
        *left <<= right;
    else if (atom == DW_OP_plus)
        *left += right;
    else
        return false;
    return true;
}

/* A register plus a constant, or as in a PLT plus arithmetic on the PC. */
static void read_cfa(struct row *row, const Dwarf_Op *ops, size_t count)
{
    uint64_t stack[8];
    size_t depth = 0;
    int base, number;
    int64_t offset, more;

    if (!count || !is_register_op(&ops[0], &base, &offset))
        return;
    for (size_t i = 1; i < count; i++) {
        const uint8_t atom = ops[i].atom;

        if (depth == COUNT_OF(stack))
            return;
        if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
            stack[depth++] = (uint64_t)atom - DW_OP_lit0;
        else if (is_register_op(&ops[i], &number, &more) && number == row->r->pc)
            stack[depth++] = row->address + (uint64_t)more;
        else if (depth == 1 && atom == DW_OP_plus)
            offset = (int64_t)((uint64_t)offset + stack[--depth]);
        else if (depth >= 2 && apply_operator(atom, &stack[depth - 2], stack[depth - 1]))
            depth--;
        else
            return;
    }
    if (!depth && offset == (int32_t)offset) {
        row->cfa_register = base;
        row->cfa_offset = offset;
    }
}

static struct saved read_saved(const struct row *row, Dwarf_Frame *frame, int number)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    int base;
    int64_t offset;

    if (dwarf_frame_register(frame, number, room, &ops, &count))
        return (struct saved){SAVED_ELSEWHERE, 0};
    if (!count)
        return (struct saved){ops ? SAVED_UNDEFINED : SAVED_UNCHANGED, 0};
    if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst)
        return (struct saved){SAVED_AT_CFA, (int32_t)ops[1].number};
    /* libdw puts the CFA before every expression, as DWARF has it on the stack. */
    if (count <= 2 && is_register_op(&ops[count - 1], &base, &offset) && base == row->r->bp &&
        !offset)
        return (struct saved){SAVED_AT_RBP, 0};
    return (struct saved){SAVED_ELSEWHERE, 0};
}

static bool read_row(struct binary *b, uint64_t address, struct row *row)
{
    g_autofree Dwarf_Frame *frame = find_frame(b, address);
    Dwarf_Op *ops;
    size_t count;

    *row = (struct row){.binary = b, .address = address, .cfa_register = NO_REGISTER};
    row->r = binary_word_size(b) == 4 ? &ia32 : &amd64;
    if (!frame)
        return false;
    row->return_address = read_saved(row, frame, dwarf_frame_info(frame, NULL, &row->end, NULL));
    row->rbp = read_saved(row, frame, row->r->bp);
    if (!dwarf_frame_cfa(frame, &ops, &count))
        read_cfa(row, ops, count);
    return true;
}

static unsigned hint_of(const struct row *row)
{
    const int64_t offset = row->cfa_offset + row->return_address.offset;

    if (row->return_address.where != SAVED_AT_CFA)
        return NO_HINT;
    if (row->cfa_register == row->r->sp)
        return stack_hint_at(offset, (unsigned)row->r->word);
    if (row->r == &amd64 && offset == -row->r->word && row->cfa_register == DWARF_R10)
        return HINT_R10;
    if (row->r == &amd64 && offset == -row->r->word && row->cfa_register == DWARF_R13)
        return HINT_R13;
    return NO_HINT;
}

/* The row says that RBP has been pushed. It is still the caller's if `mov rbp, rsp` lies ahead. */
static bool frame_lies_ahead(const struct row *row)
{
    struct instruction i;
    uint64_t at = row->address;

    for (int n = 0; n < SCAN_LIMIT && at < row->end && decode_at(row->binary, at, &i); n++) {
        if (writes_register(&i, ZYDIS_REGISTER_RBP))
            return sets_up_frame(&i);
        at = instruction_end(&i);
    }
    return false;
}

/* While gcc realigns the stack, the CFA is in a scratch register, and one row covers both sides
 * of the instruction that changes RBP. What comes next tells which side this is. */
static enum rbp_state rbp_while_realigning(const struct row *row)
{
    struct instruction i;
    uint64_t at = row->address;

    for (int n = 0; n < SCAN_LIMIT && at < row->end && decode_at(row->binary, at, &i); n++) {
        if (writes_register(&i, ZYDIS_REGISTER_RBP))
            return sets_up_frame(&i) ? RBP_CALLERS : RBP_OWN;
        at = instruction_end(&i);
    }

    struct row next;

    return read_row(row->binary, row->end, &next) && next.cfa_register == row->r->sp ? RBP_CALLERS
                                                                                     : RBP_OWN;
}

/* The CFA is RSP plus a constant, and the row says that RBP is saved in the frame. */
static enum rbp_state rbp_when_saved(const struct row *row, bool in_call)
{
    if (in_call)
        return RBP_CLOBBERED;
    /* Compilers leave the rule standing after the pop, when the slot is below the stack. */
    if (row->cfa_offset + row->rbp.offset < 0 || frame_lies_ahead(row))
        return RBP_CALLERS;
    return RBP_CLOBBERED;
}

static enum rbp_state rbp_state_of(const struct row *row, bool in_call)
{
    const struct registers *r = row->r;

    if (row->return_address.where == SAVED_UNDEFINED)
        return RBP_OUTERMOST;
    if (row->cfa_register == r->bp)
        return row->rbp.where == SAVED_AT_CFA && row->cfa_offset + row->rbp.offset == 0 &&
                       row->cfa_offset + row->return_address.offset == r->word
                   ? RBP_OWN
                   : RBP_CLOBBERED;
    switch (row->rbp.where) {
    case SAVED_UNDEFINED:
    case SAVED_UNCHANGED:
        return RBP_CALLERS;
    case SAVED_AT_RBP:
        if (row->cfa_register == r->sp)
            return RBP_CALLERS;
        return row->cfa_register == NO_REGISTER || in_call ? RBP_OWN : rbp_while_realigning(row);
    case SAVED_AT_CFA:
        return row->cfa_register == r->sp ? rbp_when_saved(row, in_call) : RBP_CLOBBERED;
    default:
        return RBP_CLOBBERED;
    }
}

struct frame_rule frame_rule_at(struct binary *b, uint64_t address, bool in_call)
{
    struct instruction i;
    struct row row;

    if (!binary_elf(b))
        return (struct frame_rule){.rbp = RBP_UNKNOWN, .hint = NO_HINT};
    if (!read_row(b, address, &row))
        return frame_rule_inferred(b, address, in_call);

    const struct frame_rule rule = {.rbp = rbp_state_of(&row, in_call), .hint = hint_of(&row)};

    /* Whatever the row says: some compilers and authors describe no epilogue. */
    if (rule.rbp != RBP_OUTERMOST && !in_call && decode_at(b, address, &i) &&
        i.info.mnemonic == ZYDIS_MNEMONIC_RET)
        return (struct frame_rule){.rbp = RBP_CALLERS, .hint = 0};
    return rule;
}
