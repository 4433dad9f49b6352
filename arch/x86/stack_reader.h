/* How the unwinders read a stack: through a window on one checked page at a time. */
#pragma once

#include "arch/x86/paging.h"
#include "arch/x86/unwind.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

struct stack_reader {
    const struct unwind_space *space;
    uint64_t page;  /* the window's address */
    uintptr_t view; /* add this to an address in the window to get a pointer */
};

#define NO_PAGE UINT64_C(1)

/* Moves the window onto `address`. */
ALWAYS_INLINE bool reader_look_at(struct stack_reader *r, uint64_t address)
{
    const uint64_t page = align_down(address, PAGE_SIZE);

    if (page == r->page)
        return true;

    const uint64_t physical = page_translate(r->space->root, page, r->space->required);

    if (physical >= direct_map_end)
        return false;
    r->page = page;
    r->view = (uintptr_t)virtual_of(physical) - page;
    return true;
}

/* The stack may be another CPU's to change, so each word is loaded once. */
ALWAYS_INLINE uint64_t load_word(uintptr_t at, unsigned size)
{
    return size == 8 ? *(const volatile uint64_t *)at : *(const volatile uint32_t *)at;
}

/* Reads an aligned word of 4 or 8 bytes that lies in [low, top). */
bool reader_load(struct stack_reader *r, uint64_t address, uint64_t low, unsigned size,
                 uint64_t *value);
