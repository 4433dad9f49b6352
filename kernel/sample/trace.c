#include "kernel/sample/trace.h"

#include "arch/x86/cpu.h"
#include "kernel/image.h"
#include "kernel/memory.h"

/* How far a stack of unknown size is followed: a thread's, or one that a workload made. */
#define STACK_REACH (256 * MIB)

static struct code_map image_code;
static struct code_map *_Atomic process_code[MAX_PROCESSES];

bool trace_init(struct bytes table)
{
    struct unwind_table opened;
    const bool sound = unwind_table_open(&opened, table);

    code_map_add(&image_code, image_text_start(), image_text_size(), image_text_offset(), &opened);
    return sound || !table.size;
}

struct code_map *sampler_code_map(uint32_t pid)
{
    if (!process_code[pid]) {
        struct code_map *map = memory_alloc(sizeof *map);

        if (map)
            map->count = 0;
        process_code[pid] = map;
    }
    return process_code[pid];
}

struct unwind_space trace_user_space(const struct sample_task *task)
{
    return (struct unwind_space){.root = task->user_root,
                                 .required = PTE_P | PTE_US,
                                 .top = task->user_root ? USER_END : 0,
                                 .reach = STACK_REACH,
                                 .code = task->user_root ? task->user_code : &image_code,
                                 .page = NO_PAGE};
}

static void take_kernel(const struct trace_method *method, const struct sample_task *task,
                        const struct trap_frame *frame, struct unwind_segment *out)
{
    const bool on_task_stack = frame->rsp >= task->stack_low && frame->rsp < task->stack_top;
    struct unwind_space space = {.root = read_cr3(),
                                 .required = PTE_P,
                                 .top = on_task_stack ? task->stack_top : -PAGE_SIZE,
                                 .reach = STACK_REACH,
                                 .code = &image_code,
                                 .page = NO_PAGE};

    *out = (struct unwind_segment){.mode = MODE_KERNEL, .end = STACK_ROOT, .pc = frame->rip};
    if (!in_entry_text(frame->rip)) /* where RBP and RSP may still be the user's */
        method->unwind(&space, frame, method->max_frames, out);
}

uint64_t *trace_take(const struct trace_method *method, const struct sample_task *task,
                     const struct trap_frame *frame, uint64_t *out, bool *aborted)
{
    struct unwind_segment *segment = (struct unwind_segment *)out;
    uint64_t room = method->max_frames + 1;
    struct trap_frame user;

    *aborted = false;
    if (!from_user(frame) || !task->user_root) {
        take_kernel(method, task, frame, segment);
        *aborted = segment->end == STACK_CUT;
        room -= segment->frames + 1;
        if (!task->user_root ||
            !entry_user_registers(frame, task->stack_low, task->stack_top, &user))
            return (uint64_t *)segment_end(segment);
        if (!room) {
            segment->end = STACK_CAPPED;
            return (uint64_t *)segment_end(segment);
        }
        segment = (struct unwind_segment *)segment_end(segment);
        frame = &user;
    }

    struct unwind_space space = trace_user_space(task);

    segment->mode = (uint16_t)frame->cs == USER32_CS ? MODE_USER32 : MODE_USER;
    method->unwind(&space, frame, room - 1, segment);
    *aborted |= segment->end == STACK_CUT;
    return (uint64_t *)segment_end(segment);
}

/* Asks whether addresses are code, remembering the last range that said yes. */
struct code_test {
    const struct code_map *map;
    uint64_t start, size;
};

static inline bool is_code(struct code_test *test, uint64_t return_address)
{
    if (LIKELY(return_address - test->start < test->size))
        return true;

    const struct code_range *range =
        test->map ? code_map_find(test->map, return_address - 1) : NULL;

    if (range)
        *test = (struct code_test){test->map, range->start + 1, range->size};
    return range;
}

static uint64_t *put_segment(const struct unwind_segment *segment, uint32_t pid, uint64_t *out,
                             bool *aborted)
{
    struct code_test test = {.map = segment->mode == MODE_KERNEL ? &image_code : process_code[pid]};
    const uint64_t *const innermost = segment->words + segment->hints;
    uint64_t *const mark = out++;

    *mark = MARK_SEGMENT(segment->mode, segment->end);
    for (const uint64_t *at = innermost + segment->frames; at > innermost;) {
        const uint64_t word = *--at;

        *out++ = word;
        if (UNLIKELY(!is_code(&test, word))) {
            *aborted |= segment->end != STACK_CUT;
            *mark = MARK_SEGMENT(segment->mode, STACK_CUT);
            out = mark + 1;
        }
    }
    for (unsigned slot = 0; slot < segment->hints; slot++) {
        if (segment->words[slot] >= PAGE_SIZE && is_code(&test, segment->words[slot])) {
            *out++ = MARK_HINT(slot);
            *out++ = segment->words[slot];
        }
    }
    *out++ = segment->pc;
    return out;
}

size_t trace_to_stack(const uint64_t *trace, size_t size, uint32_t pid,
                      uint64_t stack[STACK_MAX_WORDS], bool *aborted)
{
    const struct unwind_segment *first = (const struct unwind_segment *)trace;
    uint64_t *out = stack;

    if (segment_end(first) < trace + size)
        out = put_segment((const struct unwind_segment *)segment_end(first), pid, out, aborted);
    return (size_t)(put_segment(first, pid, out, aborted) - stack);
}
