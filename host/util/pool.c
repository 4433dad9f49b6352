#include "host/util/pool.h"

#include <string.h>

#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15) /* 2^64 over the golden ratio */

static inline guint hash_words(const uint8_t *key, size_t words)
{
    uint64_t hash = 0, word;

    for (size_t i = 0; i < words; i++) {
        memcpy(&word, key + i * sizeof word, sizeof word);
        hash = (hash ^ hash >> 32 ^ word) * HASH_MULTIPLIER;
    }
    return (guint)(hash >> 32);
}

/* GHashTable passes its functions no context, so each size of key has its own pair. */
#define KEY_FUNCTIONS(words)                                    \
    static guint hash_##words(const void *key)                  \
    {                                                           \
        return hash_words(key, words);                          \
    }                                                           \
    static gboolean equal_##words(const void *a, const void *b) \
    {                                                           \
        return !memcmp(a, b, (words) * sizeof(uint64_t));       \
    }

KEY_FUNCTIONS(2)
KEY_FUNCTIONS(3)
KEY_FUNCTIONS(4)
KEY_FUNCTIONS(5)
KEY_FUNCTIONS(7)
KEY_FUNCTIONS(9)

static const struct {
    GHashFunc hash;
    GEqualFunc equal;
} by_words[] = {
    [2] = {hash_2, equal_2}, [3] = {hash_3, equal_3}, [4] = {hash_4, equal_4},
    [5] = {hash_5, equal_5}, [7] = {hash_7, equal_7}, [9] = {hash_9, equal_9},
};

void pool_init(struct pool *p, size_t key_size, size_t item_size)
{
    const size_t words = key_size / sizeof(uint64_t);

    g_assert(key_size % sizeof(uint64_t) == 0 && words < COUNT_OF(by_words) &&
             by_words[words].hash);
    p->index = g_hash_table_new(by_words[words].hash, by_words[words].equal);
    p->items = g_ptr_array_new_with_free_func(g_free);
    p->key_size = key_size;
    p->item_size = item_size;
}

void pool_clear(struct pool *p)
{
    g_hash_table_unref(p->index);
    g_ptr_array_unref(p->items);
}

void *pool_get(struct pool *p, const void *wanted, bool *fresh)
{
    void *item = g_hash_table_lookup(p->index, wanted);

    if (fresh)
        *fresh = !item;
    if (!item) {
        item = memcpy(g_malloc0(p->item_size), wanted, p->key_size);
        g_hash_table_add(p->index, item);
        g_ptr_array_add(p->items, item);
    }
    return item;
}
