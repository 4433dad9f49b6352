#include "host/output/backtrace.h"

#include <inttypes.h>

#include "host/util/text.h"

#define BACKTRACES_SHOWN 256

void frame_describe(struct code *code, struct frame *frame, GString *text)
{
    const struct function *f = frame_function(code, frame);
    uint64_t address;

    g_string_append(text, f->name);
    if (f->kind != FUNCTION_ADDRESS && frame_code_address(frame, &address))
        g_string_append_printf(text, "+0x%" PRIx64, address + frame->in_call - f->start);
}

const char *stack_end_label(const struct stack *stack)
{
    if (stack->end == STACK_CAPPED)
        return "[cut at --max-stack]";
    return stack->end == STACK_CUT ? "[cut]" : NULL;
}

static void print_frame(struct code *code, struct frame *frame, const char *lead, FILE *out)
{
    const GArray *lines = frame_lines(code, frame);
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = lines->len; i--;) {
        const struct source_line *line = &g_array_index(lines, struct source_line, i);

        g_string_assign(text, i ? line->function->name : "");
        if (!i)
            frame_describe(code, frame, text);
        g_string_append_printf(text, " (%s)", i ? "inlined" : binary_name(frame->binary));
        if (line->file)
            g_string_append_printf(text, " %s:%u", code_text(code, bytes_of(base_name(line->file))),
                                   line->line);
        fprintf(out, "%s %16" PRIx64 " %s\n", lead, frame->address, text->str);
    }
}

void backtrace_print(struct profile *p, const struct record_backtrace *trace, const char *prefix,
                     FILE *out)
{
    const struct stack *stack = profile_backtrace(p, trace);
    unsigned number = 0;

    fprintf(out, "%sbacktrace of CPU %" PRIu32 ", %s (%" PRIu32 "/%" PRIu32 "): %s\n", prefix,
            trace->cpu, tasks_name(&p->tasks, trace->tid), trace->pid, trace->tid,
            code_text(&p->code, trace->cause));
    for (const struct call *call = stack->leaf; call; call = call->caller) {
        g_autofree char *lead = g_strdup_printf("%s  #%-3u", prefix, number++);

        print_frame(&p->code, call->frame, lead, out);
    }
    if (stack_end_label(stack))
        fprintf(out, "%s  %s\n", prefix, stack_end_label(stack));
}

void backtraces_print(struct profile *p, const char *prefix, FILE *out)
{
    const GArray *all = p->run->backtraces;

    for (guint i = 0; i < MIN(all->len, BACKTRACES_SHOWN); i++)
        backtrace_print(p, &g_array_index(all, struct record_backtrace, i), prefix, out);
    if (all->len > BACKTRACES_SHOWN)
        fprintf(out, "%sand %u more backtraces\n", prefix, all->len - BACKTRACES_SHOWN);
}
