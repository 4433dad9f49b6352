#include "kernel/sample/record.h"

#include "kernel/sample/drain.h"
#include "kernel/sample/trace.h"

static struct trace_method method;

void record_init(const struct options *options)
{
    static unwinder *const unwinders[] = {
        [CALL_GRAPH_FP] = unwind_fp, [CALL_GRAPH_CFI] = unwind_cfi};

    method = (struct trace_method){unwinders[options->call_graph], options->max_stack};
}

void sample_record(struct sampler *s, const struct trap_frame *frame,
                   const struct ring_sample *sample)
{
    const struct sample_task *task = s->task;
    const struct ring_context context = {task->id, task->cgroup, !from_user(frame)};
    struct ring_draft draft;
    bool aborted = false;

    if (!ring_reserve(&s->ring, context, sample, method.unwind, &draft))
        return;

    const uint64_t *end =
        method.unwind ? trace_take(&method, task, frame, draft.trace, &aborted) : draft.trace;

    if (ring_commit(&s->ring, context, &draft, end) && aborted)
        s->ring.backtrace_aborted++;
    if (UNLIKELY(draft.used >= s->watermark))
        drain_request(s);
}
