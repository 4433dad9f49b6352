/* Merges the CPUs' samples with the journal, in order of time. Nearly every sample repeats a
 * context and a stack, so the work for each is a few cached lookups. */
#include <string.h>

#include "host/profile/profile.h"

/* One CPU's place in the walk. */
struct lane {
    struct sample_cursor *cursor;
    const struct context *context; /* of its previous sample, */
    uint64_t changes;              /* when the tasks had changed this often */
    const struct word_node *root;  /* for that context's process */

    /* The current record's nodes in the profile's tree, each valid under one root. */
    guint chunk;
    uint32_t used;
    struct {
        const struct word_node *root;
        struct word_node *node;
    } nodes[SAMPLES_MAX_NODES];
};

static struct word_node *add_word(struct profile *p, const struct word_node *parent, uint64_t word)
{
    return pool_get(&p->words, &(struct word_node){.parent = parent, .word = word}, NULL);
}

static struct word_node *find_node(struct profile *p, struct lane *lane, uint32_t node)
{
    const struct samples_state *state = &lane->cursor->decoder.state;

    if (lane->nodes[node].root != lane->root) {
        const uint32_t parent = state->node_parent[node];

        lane->nodes[node].node =
            add_word(p, parent ? find_node(p, lane, parent) : lane->root, state->node_word[node]);
        lane->nodes[node].root = lane->root;
    }
    return lane->nodes[node].node;
}

const struct stack *visit_stack(struct profile *p, const struct visit *v)
{
    struct lane *lane = v->lane;
    const struct sample_cursor *cursor = v->cursor;

    if (lane->chunk != cursor->opened)
        memset(lane->nodes, 0, lane->used * sizeof lane->nodes[0]);
    lane->chunk = cursor->opened;
    lane->used = cursor->decoder.state.nodes;

    struct word_node *node = find_node(p, lane, cursor->node);

    if (!node->stack) {
        uint64_t words[STACK_MAX_WORDS];
        const size_t count = samples_stack(&cursor->decoder, cursor->node, words);

        node->stack = stacks_resolve(&p->stacks, v->sample->pid, words, count);
    }
    return node->stack;
}

static void update_context(struct profile *p, struct lane *lane, const struct sample *s)
{
    const struct context *old = lane->context;

    if (old && lane->changes == p->tasks.changes && old->event == s->event && old->pid == s->pid &&
        old->tid == s->tid && old->cgroup_id == s->cgroup)
        return;

    const struct context key = {.event = s->event,
                                .cpu = lane->cursor->header.cpu,
                                .pid = s->pid,
                                .tid = s->tid,
                                .cgroup_id = s->cgroup,
                                .comm = tasks_name(&p->tasks, s->tid),
                                .cgroup = tasks_cgroup(&p->tasks, s->cgroup)};
    bool fresh;
    struct context *context = pool_get(&p->contexts, &key, &fresh);

    if (fresh)
        context->id = p->contexts.items->len - 1;
    lane->context = context;
    lane->changes = p->tasks.changes;
    lane->root = add_word(p, NULL, tasks_layout(&p->tasks, s->pid));
}

static void visit_sample(struct profile *p, struct lane *lane, const struct visitor *visitor)
{
    const struct sample *s = &lane->cursor->decoder.state.last;

    if (s->time >= p->tasks.next_time)
        tasks_advance(&p->tasks, s->time);
    if (p->doubt_line && !p->tasks.next && lane->cursor->line >= p->doubt_line)
        tasks_forget(&p->tasks, s->time);
    if (!event_is_selected(p, s->event))
        return;
    update_context(p, lane, s);

    const struct visit v = {s, lane->context, s->period * s->weight, lane->cursor, lane};

    p->events[s->event].samples++;
    p->events[s->event].count += v.count;
    visitor->sample(visitor->data, &v);
}

static struct lane *earliest(struct lane **lanes, unsigned count)
{
    struct lane *best = NULL;
    uint64_t time = 0;

    for (unsigned i = 0; i < count; i++) {
        const struct sample_cursor *c = lanes[i]->cursor;

        if (c->node && (!best || c->decoder.state.last.time < time)) {
            best = lanes[i];
            time = c->decoder.state.last.time;
        }
    }
    return best;
}

void profile_walk(struct profile *p, const struct visitor *visitor)
{
    struct lane *lanes[MAX_CPUS];
    unsigned count = 0;

    for (unsigned i = 0; i < p->event_count; i++)
        p->events[i].samples = p->events[i].count = 0;
    for (unsigned cpu = 0; cpu < MAX_CPUS; cpu++) {
        if (p->run->cpus[cpu].chunks) {
            lanes[count] = g_new0(struct lane, 1);
            lanes[count++]->cursor = cursor_new(p->log, p->run, cpu);
        }
    }
    tasks_rewind(&p->tasks, visitor->journal, visitor->data);
    for (struct lane *lane; (lane = earliest(lanes, count)); cursor_advance(lane->cursor))
        visit_sample(p, lane, visitor);
    tasks_advance(&p->tasks, UINT64_MAX);
    while (count--) {
        cursor_free(lanes[count]->cursor);
        g_free(lanes[count]);
    }
}

static void tally_sample(void *profile, const struct visit *v)
{
    struct profile *p = profile;
    const struct tally key = {.context = v->context, .stack = visit_stack(p, v)};
    struct tally *tally = pool_get(&p->tallies, &key, NULL);

    tally->samples++;
    tally->count += v->count;
}

const GPtrArray *profile_tallies(struct profile *p)
{
    if (!p->tallied)
        profile_walk(p, &(struct visitor){.sample = tally_sample, .data = p});
    p->tallied = true;
    return p->tallies.items;
}
