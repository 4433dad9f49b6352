#include "host/output/folded.h"

#include <inttypes.h>
#include <string.h>

#include "host/profile/tree.h"

static int compare_nodes(const void *a, const void *b)
{
    return strcmp((*(struct node *const *)a)->function->name,
                  (*(struct node *const *)b)->function->name);
}

/* `nodes` all have the stack in `line`: a format of names cannot tell namesakes apart. */
static void write_nodes(struct node *const *nodes, guint count, GString *line, FILE *out)
{
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    const size_t length = line->len;
    uint64_t own = 0;

    for (guint i = 0; i < count; i++) {
        own += nodes[i]->total.samples;
        if (nodes[i]->children)
            g_ptr_array_extend(children, nodes[i]->children, NULL, NULL);
    }
    FOR_EACH_ITEM (const struct node, child, children)
        own -= child->total.samples;
    if (own)
        fprintf(out, "%s %" PRIu64 "\n", line->str + 1, own);
    g_ptr_array_sort(children, compare_nodes);
    for (guint first = 0, end = 0; first < children->len; first = end) {
        struct node *const *namesakes = (struct node **)children->pdata + first;

        while (end < children->len && !compare_nodes(namesakes, children->pdata + end))
            end++;
        g_string_append_printf(line, ";%s", namesakes[0]->function->name);
        g_strdelimit(line->str + length + 1, ";", ':');
        write_nodes(namesakes, end - first, line, out);
        g_string_truncate(line, length);
    }
}

void folded_write(struct profile *p, unsigned event, bool inlines, FILE *out)
{
    g_autoptr(GString) line = g_string_new(NULL);
    struct tree tree;

    tree_init(&tree);
    tree_add_event(&tree, p, event, inlines);
    tree_sort(&tree, TREE_BY_NAME);
    write_nodes((struct node *[]){&tree.root}, 1, line, out);
    tree_clear(&tree);
}
