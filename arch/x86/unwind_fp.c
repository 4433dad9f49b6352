/* The frame-pointer walk. */
#include "arch/x86/stack_reader.h"

/* How far above the stack pointer a realigning function's CFA can be. */
#define REALIGN_MAX (2 * PAGE_SIZE)

bool reader_load(struct stack_reader *r, uint64_t address, uint64_t low, unsigned size,
                 uint64_t *value)
{
    if (address % size || address < low || address >= r->space->top || !reader_look_at(r, address))
        return false;
    *value = load_word(r->view + address, size);
    return true;
}

/* Writes the hints, with 0 for one that cannot be read, and returns how many there are. */
static unsigned take_hints(struct stack_reader *r, const struct trap_frame *registers,
                           unsigned word, uint64_t *out)
{
    const uint64_t sp = registers->rsp;
    const uint64_t cfa[] = {registers->r10, registers->r13};
    /* A return address that RBP does not lead to lies below RBP. */
    const uint64_t words = min_u64((registers->rbp - sp) / word, HINT_STACK_WORDS);
    const bool realigning = cfa[0] - sp <= REALIGN_MAX || cfa[1] - sp <= REALIGN_MAX;
    const unsigned count = realigning ? HINT_SLOTS : (unsigned)words;

    for (unsigned i = 0; i < count; i++) {
        const uint64_t at = i < HINT_R10 ? sp + (uint64_t)i * word : cfa[i - HINT_R10] - word;
        const bool wanted = i < HINT_R10 ? i < words : at - sp < REALIGN_MAX;

        if (!wanted || !reader_load(r, at, sp, word, &out[i]))
            out[i] = 0;
    }
    return count;
}

void unwind_fp(const struct unwind_space *space, const struct trap_frame *registers,
               uint64_t max_frames, struct unwind_segment *out)
{
    const unsigned word = out->mode == MODE_USER32 ? 4 : 8;
    struct stack_reader r = {space, NO_PAGE, 0};
    uint64_t fp = registers->rbp, low = registers->rsp, frames = 0, caller_fp;

    out->pc = registers->rip;
    out->hints = (uint8_t)take_hints(&r, registers, word, out->words);

    uint64_t *const addresses = out->words + out->hints;

    while (fp && frames < max_frames && reader_load(&r, fp, low, word, &caller_fp) &&
           reader_load(&r, fp + word, low, word, &addresses[frames])) {
        frames++;
        low = fp + word;
        fp = caller_fp;
    }
    out->frames = (uint32_t)frames;
    out->end = !fp ? STACK_ROOT : frames == max_frames ? STACK_CAPPED : STACK_CUT;
}
