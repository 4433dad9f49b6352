/* Unwind rules by return address. A program's stacks go through the same few calls again and
 * again, so most frames need no search of a table. It serves one walk at a time. */
#pragma once

#include "lib/code_map.h"

#define RULE_CACHE_SIZE 2048

struct known_rule {
    uint64_t key; /* the return address, XOR the tag */
    const struct unwind_rule *rule;

    /* The rule, ready for a 64-bit frame. `saved` is how many bytes below the CFA are read, and is
     * more than a page unless the rule is a simple one. */
    int32_t cfa;
    uint32_t saved;
    int16_t rbp, rbx;
    bool from_rbp;
};

/* It starts as zeros. */
struct rule_cache {
    struct known_rule known[RULE_CACHE_SIZE];
    const struct code_range *version; /* the end of the code map that the tag stands for */
    uint64_t tag;                     /* in the bits that no address uses */
};

void rule_cache_forget(struct rule_cache *cache);

/* Call it before each walk. All that was known of other code, or of this code before it changed,
 * is forgotten. */
static inline void rule_cache_use(struct rule_cache *cache, const struct code_map *code)
{
    /* Pairs with the release in code_map_add(). */
    const struct code_range *version =
        code->ranges + atomic_load_explicit(&code->count, memory_order_acquire);

    if (UNLIKELY(version != cache->version)) {
        cache->version = version;
        rule_cache_forget(cache);
    }
}

static inline struct known_rule *rule_cache_slot(struct rule_cache *cache, uint64_t return_address)
{
    return &cache->known[return_address % RULE_CACHE_SIZE];
}

/* Searches, and remembers the answer if there is a cache. */
const struct unwind_rule *rule_search(struct rule_cache *cache, const struct code_map *code,
                                      uint64_t return_address);

/* The rule for the byte before `return_address`, or NULL if that is no code. `cache` may be NULL.
 */
static inline const struct unwind_rule *
rule_before(struct rule_cache *cache, const struct code_map *code, uint64_t return_address)
{
    if (cache && rule_cache_slot(cache, return_address)->key == (return_address ^ cache->tag))
        return rule_cache_slot(cache, return_address)->rule;
    return rule_search(cache, code, return_address);
}
