#include "kernel/sample/record.h"

#include "kernel/sample/drain.h"
#include "kernel/sample/trace.h"

_Static_assert(RING_MAX_TRACE >= STACK_MAX_WORDS + UNWIND_SLACK, "a trace must fit its draft");

static struct trace_method method;

/* USER_CS under --call-graph fp, and otherwise no selector. */
static uint64_t usual_cs = UINT64_MAX;

void record_init(const struct options *options)
{
    static unwinder *const unwinders[] = {
        [CALL_GRAPH_FP] = unwind_fp, [CALL_GRAPH_CFI] = unwind_cfi};

    method = (struct trace_method){unwinders[options->call_graph], options->max_stack};
    if (options->call_graph == CALL_GRAPH_FP)
        usual_cs = USER_CS;
}

/* The compiler makes two copies of this. The usual sample, of a 64-bit program by its frame
 * pointers, gets one with every choice already made. */
static inline __attribute__((always_inline)) void record(struct sampler *s,
                                                         const struct trap_frame *frame,
                                                         const struct ring_sample *sample,
                                                         bool usual)
{
    const struct sample_task *task = s->task;
    const struct ring_context context = {task->id, task->cgroup, !usual && !from_user(frame)};
    struct ring_draft draft;
    bool aborted = false;

    if (!ring_reserve(&s->ring, context, sample, usual || method.unwind, &draft))
        return;

    const uint64_t *end = draft.trace;

    if (usual) {
        struct unwind_segment *segment = (struct unwind_segment *)draft.trace;

        segment->mode = MODE_USER;
        unwind_fp(&s->user_space, frame, method.max_stack - 1, segment);
        aborted = segment->end == STACK_CUT;
        end = segment_end(segment);
    } else if (method.unwind) {
        end = trace_take(&method, task, frame, draft.trace, &aborted);
    }
    if (ring_commit(&s->ring, context, &draft, end))
        s->ring.backtrace_aborted += aborted;
    if (UNLIKELY(draft.used >= s->watermark))
        drain_request(s);
}

static __attribute__((noinline)) void record_any(struct sampler *s, const struct trap_frame *frame,
                                                 struct ring_sample sample)
{
    record(s, frame, &sample, false);
}

__attribute__((flatten)) void sample_record(struct sampler *s, const struct trap_frame *frame,
                                            const struct ring_sample *sample)
{
    if (LIKELY(frame->cs == usual_cs))
        record(s, frame, sample, true);
    else
        record_any(s, frame, *sample);
}
