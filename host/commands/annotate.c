/* nmiprof annotate: one function's source and instructions. */
#include "host/output/annotate.h"
#include "host/commands/commands.h"
#include "host/commands/reader.h"
#include "host/util/error.h"

int cmd_annotate(int argc, char **argv)
{
    static const struct usage usage = {
        .operands = "SYMBOL",
        .summary = "Show a function's source and instructions, with their shares of its samples.",
        .tables = {input_option, event_option, reading_options},
        .min_operands = 1,
        .max_operands = 1,
    };
    const char *name = parse_options(&usage, argc, argv)[0];
    struct profile *p = reader_open(NULL, 0);
    bool found = false;

    for (unsigned event = 0; event < p->event_count; event++)
        found |= event_is_selected(p, event) && annotate_print(p, event, name, stdout);
    if (!found)
        die("%s has no samples in a function named '%s'; 'nmiprof report' lists those that have",
            p->log->name, name);
    reader_close(p);
    return STATUS_OK;
}
