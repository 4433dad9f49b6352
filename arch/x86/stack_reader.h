/* How the unwinders read a stack: through a window on one checked page at a time. */
#pragma once

#include "arch/x86/paging.h"
#include "arch/x86/unwind.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

struct stack_reader {
    struct unwind_space *space;
    uint64_t low;   /* nothing below this is read, nor beyond the space's reach from it */
    uint64_t page;  /* the window's address, or NO_PAGE */
    uintptr_t view; /* add this to an address in the window to get a pointer */
};

#define NO_PAGE (PAGE_SIZE / 2) /* no address, masked, is this */

/* The physical address of a page that may be read, or NOT_MAPPED. */
uint64_t space_find_page(struct unwind_space *space, uint64_t page);

/* The same, but in a few steps if the page shares its table with the last one. */
ALWAYS_INLINE uint64_t space_page(struct unwind_space *space, uint64_t page)
{
    if (LIKELY(page >> LEVEL_2M == space->region)) {
        const uint64_t entry = space->table[page >> LEVEL_4K & (PTE_COUNT - 1)];

        if (LIKELY((entry & (PTE_P | PTE_US)) == (PTE_P | PTE_US))) {
            return entry & PTE_ADDRESS;
        }
    }
    return space_find_page(space, page);
}

/* Moves the window onto `address`. */
bool reader_look_at(struct stack_reader *r, uint64_t address);

/* Reads an aligned word of 4 or 8 bytes. Another CPU may be changing it, so it is loaded once. */
ALWAYS_INLINE bool reader_load(struct stack_reader *r, uint64_t address, unsigned size,
                               uint64_t *value)
{
    if (UNLIKELY(address < r->low || (address & ~(PAGE_SIZE - size)) != r->page) &&
        (address % size || !reader_look_at(r, address)))
        return false;
    *value = size == 8 ? *(const volatile uint64_t *)(r->view + address)
                       : *(const volatile uint32_t *)(r->view + address);
    return true;
}
