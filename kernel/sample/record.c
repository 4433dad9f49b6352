#include "kernel/sample/record.h"

#include "kernel/sample/drain.h"
#include "kernel/sample/trace.h"

_Static_assert(RING_MAX_TRACE >= STACK_MAX_WORDS + UNWIND_SLACK, "a trace must fit its draft");

static struct trace_method method;

void record_init(const struct options *options)
{
    static unwinder *const unwinders[] = {
        [CALL_GRAPH_FP] = unwind_fp, [CALL_GRAPH_CFI] = unwind_cfi};

    method = (struct trace_method){unwinders[options->call_graph], options->max_stack - 1};
}

static __attribute__((noinline)) void record_any(struct sampler *s, const struct trap_frame *frame,
                                                 const struct ring_sample *sample)
{
    const struct sample_task *task = s->task;
    const struct ring_context context = {task->id, task->cgroup, !from_user(frame)};
    struct ring_draft draft;
    bool aborted = false;

    s->repeat_until = 0;
    if (!ring_reserve(&s->ring, context, sample, method.unwind, &draft))
        return;

    const uint64_t *end =
        method.unwind ? trace_take(&method, task, frame, draft.trace, &aborted) : draft.trace;

    if (ring_commit(&s->ring, context, &draft, end)) {
        s->ring.backtrace_aborted += aborted;
        if (method.unwind && !context.in_kernel && task->user_root && !s->switching)
            s->repeat_until = ring_headroom(&s->ring, s->watermark);
    }
    if (draft.used >= s->watermark)
        drain_request(s);
}

void sample_record(struct sampler *s, const struct trap_frame *frame,
                   const struct ring_sample *sample)
{
    const uint64_t head = ring_head(&s->ring);

    /* The usual sample is of the same 64-bit thread as the last, and has room to spare. */
    if (UNLIKELY(frame->cs != USER_CS) || UNLIKELY(head >= s->repeat_until) ||
        UNLIKELY(sample->info.extra_count) || UNLIKELY(sample->pc == ESCAPE_CODE)) {
        record_any(s, frame, sample);
        return;
    }

    uint64_t *trace = ring_repeat_trace(&s->ring, head);
    struct unwind_segment *segment = (struct unwind_segment *)trace;

    segment->mode = MODE_USER;

    /* By name, so that it is inlined. */
    const uint64_t *end = LIKELY(method.unwind == unwind_fp)
                              ? unwind_fp(&s->user_space, frame, method.max_frames, segment)
                              : method.unwind(&s->user_space, frame, method.max_frames, segment);

    if (segment->end == STACK_CUT)
        s->ring.backtrace_aborted++;
    ring_repeat_commit(&s->ring, sample, trace, end);
}
