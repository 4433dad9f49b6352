/* Open addressing over items that are carved from blocks. Reading a profile is mostly lookups here
 * that miss the cache, and this takes two misses where a GHashTable of g_malloc()ed items takes
 * three, in half the memory. */
#include "host/util/pool.h"

#include <string.h>

#include "host/util/error.h"

#define FIRST_BITS  4
#define BLOCK_ITEMS 256

static inline uint64_t word_of(const void *key, size_t offset)
{
    uint64_t word;

    memcpy(&word, (const uint8_t *)key + offset, sizeof word);
    return word;
}

static size_t home_slot(const struct pool *p, const void *key)
{
    uint64_t hash = 0;

    for (size_t at = 0; at < p->key_size; at += sizeof hash)
        hash = (hash ^ hash >> 32 ^ word_of(key, at)) * GOLDEN_MULTIPLIER;
    return (hash ^ hash >> 32) * GOLDEN_MULTIPLIER >> (64 - p->bits);
}

static bool same_key(const struct pool *p, const void *a, const void *b)
{
    for (size_t at = 0; at < p->key_size; at += sizeof(uint64_t))
        if (word_of(a, at) != word_of(b, at))
            return false;
    return true;
}

/* The slot that has the key, or else the free one that it would take. */
static void **find_slot(const struct pool *p, const void *key)
{
    size_t i = home_slot(p, key);

    while (p->slots[i] && !same_key(p, p->slots[i], key))
        i = (i + 1) & (BIT(p->bits) - 1);
    return &p->slots[i];
}

static void grow(struct pool *p)
{
    g_free(p->slots);
    p->slots = g_new0(void *, BIT(++p->bits));
    FOR_EACH_ITEM (void, item, p->items)
        *find_slot(p, item) = item;
}

void pool_init(struct pool *p, size_t key_size, size_t item_size)
{
    g_assert(key_size % sizeof(uint64_t) == 0);
    *p = (struct pool){.key_size = key_size, .item_size = item_size, .bits = FIRST_BITS};
    p->slots = g_new0(void *, BIT(FIRST_BITS));
    p->items = g_ptr_array_new();
    p->blocks = g_ptr_array_new_with_free_func(g_free);
}

void pool_clear(struct pool *p)
{
    g_free(p->slots);
    g_ptr_array_unref(p->items);
    g_ptr_array_unref(p->blocks);
}

static void *add(struct pool *p, void **slot, const void *key)
{
    const size_t place = p->items->len % BLOCK_ITEMS;

    if (p->items->len == POOL_LIMIT)
        die("the profile has more than the limit of %u distinct frames or stacks", POOL_LIMIT);
    if (!place)
        g_ptr_array_add(p->blocks, g_malloc0(BLOCK_ITEMS * p->item_size));

    uint8_t *item = (uint8_t *)p->blocks->pdata[p->blocks->len - 1] + place * p->item_size;

    *slot = memcpy(item, key, p->key_size);
    g_ptr_array_add(p->items, item);
    if (p->items->len > BIT(p->bits) / 2)
        grow(p);
    return item;
}

void *pool_get(struct pool *p, const void *wanted, bool *fresh)
{
    void **slot = find_slot(p, wanted);

    if (fresh)
        *fresh = !*slot;
    return *slot ?: add(p, slot, wanted);
}
