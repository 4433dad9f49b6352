/* A free list for each size class, four classes to a doubling. Blocks are never split or joined,
 * which wastes some memory and keeps the allocator out of the profile. */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>

#include "lib/base.h"
#include "runtime/kernel.h"

#define MAX_SIZE  BIT(40)
#define CLASSES   (4 * 41)
#define HEAP_STEP (256 * KIB)

/* Just below each pointer that is handed out. */
struct header {
    uint32_t class, offset; /* the offset is from the block to this header */
    struct header *next_free;
};

static pthread_mutex_t lock; /* guards these */
static struct header *free_lists[CLASSES];
static char *heap_next, *heap_end;

static size_t class_size(unsigned class)
{
    return (size_t)(4 + class % 4) << (class / 4 + 4);
}

static unsigned class_of(size_t size)
{
    if (size <= class_size(0))
        return 0;

    const unsigned top = 63 - (unsigned)__builtin_clzll(size - 1);

    return 4 * (top - 6) + (unsigned)((size - 1) >> (top - 2) & 3) + 1;
}

static struct header *carve(size_t size)
{
    if (size > (size_t)(heap_end - heap_next)) {
        const size_t step = align_up(size, HEAP_STEP);
        char *more = runtime_grow_heap(step);

        if (!more)
            return NULL;
        if (more != heap_end)
            heap_next = more;
        heap_end = more + step;
    }
    heap_next += size;
    return (struct header *)(heap_next - size);
}

static struct header *take_block(unsigned class)
{
    struct header *block = free_lists[class] ? NULL : carve(class_size(class));

    /* When the heap cannot grow, a larger block will do. */
    for (; !block && class < CLASSES && !free_lists[class]; class ++)
        ;
    if (!block && class < CLASSES) {
        block = free_lists[class];
        free_lists[class] = block->next_free;
    }
    if (block)
        *block = (struct header){.class = class};
    return block;
}

/* What follows the header. */
static struct header *allocate(size_t size)
{
    struct header *block = NULL;

    if (size < MAX_SIZE) {
        pthread_mutex_lock(&lock);
        block = take_block(class_of(size + sizeof *block));
        pthread_mutex_unlock(&lock);
    }
    if (!block)
        errno = ENOMEM;
    return block ? block + 1 : NULL;
}

void *malloc(size_t size)
{
    return allocate(size);
}

void free(void *pointer)
{
    if (!pointer)
        return;

    const struct header header = ((const struct header *)pointer)[-1];
    struct header *block = (struct header *)((char *)pointer - header.offset) - 1;

    pthread_mutex_lock(&lock);
    block->next_free = free_lists[header.class];
    free_lists[header.class] = block;
    pthread_mutex_unlock(&lock);
}

size_t malloc_usable_size(void *pointer)
{
    const struct header *end = pointer;

    return pointer ? class_size(end[-1].class) - end[-1].offset - sizeof *end : 0;
}

void *realloc(void *pointer, size_t size)
{
    const size_t old_size = malloc_usable_size(pointer);

    if (pointer && size <= old_size)
        return pointer;

    void *larger = malloc(size);

    if (larger && pointer) {
        memcpy(larger, pointer, old_size);
        free(pointer);
    }
    return larger;
}

void *reallocarray(void *pointer, size_t count, size_t size)
{
    return realloc(pointer, __builtin_mul_overflow(count, size, &size) ? MAX_SIZE : size);
}

void *calloc(size_t count, size_t size)
{
    void *pointer = reallocarray(NULL, count, size);

    return pointer ? memset(pointer, 0, count * size) : NULL;
}

void *aligned_alloc(size_t alignment, size_t size)
{
    if (!alignment || alignment & (alignment - 1) || alignment > GIB) {
        errno = EINVAL;
        return NULL;
    }

    struct header *plain = allocate(min_u64(size, MAX_SIZE) + alignment);
    struct header *aligned = (struct header *)align_up((uintptr_t)plain, alignment);

    if (plain)
        aligned[-1] = (struct header){.class = plain[-1].class,
                                      .offset = (uint32_t)((char *)aligned - (char *)plain)};
    return aligned;
}

void *memalign(size_t alignment, size_t size)
{
    return aligned_alloc(alignment, size);
}

int posix_memalign(void **pointer, size_t alignment, size_t size)
{
    return (*pointer = aligned_alloc(alignment, size)) ? 0 : errno;
}
