#include "arch/x86/stack_reader.h"

uint64_t space_find_page(struct unwind_space *space, uint64_t page)
{
    if (page >= space->top || (page >= USER_END && page < DIRECT_MAP))
        return NOT_MAPPED;

    const uint64_t physical = page_translate(space->root, page, space->required);

    if (physical >= direct_map_end)
        return NOT_MAPPED;

    /* Only a user's tables are remembered: we made those, and they map nothing but RAM. */
    const uint64_t *first =
        space->required & PTE_US
            ? page_entry(space->root, align_down(page, LARGE_PAGE_SIZE), LEVEL_4K, NULL)
            : NULL;

    if (first) {
        space->region = page >> LEVEL_2M;
        space->table = first;
    }
    return physical;
}

bool reader_look_at(struct stack_reader *r, uint64_t address)
{
    const uint64_t page = align_down(address, PAGE_SIZE);

    if (address < r->low || address - r->low > r->space->reach)
        return false;

    const uint64_t physical = space_page(r->space, page);

    if (physical == NOT_MAPPED)
        return false;
    r->page = page;
    r->view = (uintptr_t)virtual_of(physical) - page;
    return true;
}
