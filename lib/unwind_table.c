#include "lib/unwind_table.h"

static bool rows_are_sound(const struct unwind_table *t, const struct unwind_header *h)
{
    for (uint32_t row = 0; row < h->rows; row++)
        if (t->start[row] >= t->start[row + 1] || t->rule_of[row] >= h->rules)
            return false;
    return t->start[h->rows] == UINT32_MAX;
}

/* With rising rows, this bounds a search to the rows of one bucket. */
static bool buckets_are_sound(const struct unwind_table *t, const struct unwind_header *h)
{
    for (uint32_t i = 0; i < h->buckets; i++)
        if (t->bucket[i] >= h->rows || t->start[t->bucket[i] + 1] <= i << UNWIND_BUCKET_SHIFT)
            return false;
    return true;
}

bool unwind_table_open(struct unwind_table *table, struct bytes data)
{
    const struct unwind_header *h = (const struct unwind_header *)(const void *)data.data;

    *table = (struct unwind_table){0};
    if ((uintptr_t)data.data % 8 || data.size < sizeof *h || h->magic != UNWIND_MAGIC ||
        h->buckets > UINT32_MAX >> UNWIND_BUCKET_SHIFT ||
        data.size != sizeof *h + h->rules * sizeof *table->rule + h->buckets * sizeof(uint32_t) +
                         h->rows * (sizeof(uint32_t) + sizeof(uint16_t)) + sizeof(uint32_t))
        return false;

    struct unwind_table t = {.base = h->base, .size = (uint64_t)h->buckets << UNWIND_BUCKET_SHIFT};

    t.rule = (const struct unwind_rule *)(h + 1);
    t.bucket = (const uint32_t *)(t.rule + h->rules);
    t.start = t.bucket + h->buckets;
    t.rule_of = (const uint16_t *)(t.start + h->rows + 1);
    if (!rows_are_sound(&t, h) || !buckets_are_sound(&t, h))
        return false;
    *table = t;
    return true;
}
