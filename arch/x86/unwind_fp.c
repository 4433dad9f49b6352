/* The frame-pointer walk. It is most of a sample's cost, so the frames of a 64-bit stack that
 * share a page are taken in a tight loop. All else goes a checked word at a time. */
#include "arch/x86/stack_reader.h"

/* How far above the stack pointer a realigning function's CFA can be. */
#define REALIGN_MAX (2 * PAGE_SIZE)

/* A frame that starts before this offset lies whole in its page, aligned or not. */
#define FRAMES_END (PAGE_SIZE - 15)

_Static_assert(UNWIND_SLACK >= PAGE_SIZE / 8, "follow_in_page() takes a whole page's frames");

typedef const volatile uint64_t any_word __attribute__((aligned(1)));

struct chain {
    uint64_t fp;   /* the next frame */
    uint64_t last; /* which must lie above this */
    uint64_t *out; /* where its return address goes */
};

/* Follows the chain while it rises within one page, where its next frame is aligned and whole.
 * Returns false, with the chain as it was, if it met a frame that is not aligned.
 *
 * A frame is named by its distance from FRAMES_END, a negative number. Compared without sign,
 * the next is greater only if it both rises and stays in the page. Alignment can wait until the
 * end, because until then a bad frame only makes us read another part of the same page. */
ALWAYS_INLINE bool follow_in_page(struct chain *c, uint64_t page, uintptr_t view)
{
    const uint64_t end = page + FRAMES_END;
    uintptr_t base = view + end;
    uint64_t at = c->fp - end, next, bits = at, *out = c->out;

    __asm__("" : "+r"(base)); /* keeps it in one register, which saves an addition a frame */
    for (;;) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++, at = next) {
            *out++ = *(any_word *)(base + at + 8);
            next = *(any_word *)(base + at) - end;
            if (UNLIKELY(next <= at))
                goto done;
            bits &= next; /* all aligned frames end in binary 111 */
        }
    }
done:
    if (UNLIKELY(~bits % 8))
        return false;
    *c = (struct chain){next + end, at + end, out};
    return true;
}

ALWAYS_INLINE void finish(struct unwind_segment *segment, uint64_t frames, uint64_t max_frames,
                          uint64_t fp)
{
    segment->frames = (uint32_t)frames;
    segment->end = fp ? STACK_CUT : STACK_ROOT;
    if (UNLIKELY(frames >= max_frames) && (fp || frames > max_frames)) {
        segment->frames = (uint32_t)max_frames;
        segment->end = STACK_CAPPED;
    }
}

static __attribute__((noinline)) void follow(struct stack_reader *r, struct chain c,
                                             uint64_t max_frames, struct unwind_segment *segment)
{
    const unsigned word = segment->mode == MODE_USER32 ? 4 : 8;
    uint64_t *const first = segment->words + segment->hints, next;

    for (bool quick = word == 8;
         c.out < first + max_frames && c.fp > c.last && reader_load(r, c.fp, word, &next);) {
        if (quick && c.fp % PAGE_SIZE < FRAMES_END &&
            (quick = follow_in_page(&c, r->page, r->view)))
            continue;
        if (!reader_load(r, c.fp + word, word, c.out))
            break;
        c = (struct chain){next, c.fp, c.out + 1};
    }
    finish(segment, (uint64_t)(c.out - first), max_frames, c.fp);
}

/* A return address that RBP does not lead to lies below RBP. */
ALWAYS_INLINE uint64_t stack_hints(const struct trap_frame *registers, unsigned word)
{
    return min_u64((registers->rbp - registers->rsp) / word, HINT_STACK_WORDS);
}

ALWAYS_INLINE bool may_be_realigning(const struct trap_frame *registers)
{
    return registers->r10 - registers->rsp <= REALIGN_MAX ||
           registers->r13 - registers->rsp <= REALIGN_MAX;
}

static __attribute__((noinline)) void unwind_any(struct unwind_space *space,
                                                 const struct trap_frame *registers,
                                                 uint64_t max_frames, struct unwind_segment *out)
{
    const unsigned word = out->mode == MODE_USER32 ? 4 : 8;
    const uint64_t sp = registers->rsp, words = stack_hints(registers, word);
    const uint64_t cfa[] = {registers->r10, registers->r13};
    struct stack_reader r = {space, sp, NO_PAGE, 0};

    out->hints = (uint8_t)(may_be_realigning(registers) ? HINT_SLOTS : words);
    for (uint64_t i = 0; i < out->hints; i++) {
        const uint64_t at = i < HINT_R10 ? sp + i * word : cfa[i - HINT_R10] - word;
        const bool wanted = i < HINT_R10 ? i < words : at - sp < REALIGN_MAX;

        if (!wanted || !reader_load(&r, at, word, &out->words[i]))
            out->words[i] = 0;
    }
    follow(&r, (struct chain){registers->rbp, 0, out->words + out->hints}, max_frames, out);
}

void unwind_fp(struct unwind_space *space, const struct trap_frame *registers, uint64_t max_frames,
               struct unwind_segment *out)
{
    const uint64_t sp = registers->rsp, fp = registers->rbp, page = align_down(sp, PAGE_SIZE);
    uint64_t physical;

    out->pc = registers->rip;
    if (UNLIKELY(out->mode == MODE_USER32 || (sp | fp) % 8 || fp < sp || fp - page >= FRAMES_END ||
                 may_be_realigning(registers) ||
                 (physical = space_page(space, page)) == NOT_MAPPED)) {
        unwind_any(space, registers, max_frames, out);
        return;
    }

    const uintptr_t view = (uintptr_t)virtual_of(physical) - page;
    const uint64_t hints = stack_hints(registers, 8);
    uint64_t *const first = out->words + hints;
    struct chain c = {fp, 0, first};

    out->hints = (uint8_t)hints;
    for (uint64_t i = hints; i--;)
        out->words[i] = ((const volatile uint64_t *)(view + sp))[i];
    if (LIKELY(follow_in_page(&c, page, view) && c.fp <= c.last))
        finish(out, (uint64_t)(c.out - first), max_frames, c.fp);
    else
        follow(&(struct stack_reader){space, sp, page, view}, c, max_frames, out);
}
