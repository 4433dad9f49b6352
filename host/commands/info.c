/* nmiprof info: what a log holds. */
#include <inttypes.h>
#include <stdio.h>

#include "host/commands/commands.h"
#include "host/log/follow.h"
#include "host/util/error.h"
#include "host/util/options.h"

int cmd_info(int argc, char **argv)
{
    g_autofree char *input = NULL, *text = NULL;
    const GOptionEntry options[] = {
        {"input", 'i', 0, G_OPTION_ARG_FILENAME, &input, "The log", "LOG"}, G_OPTION_ENTRY_NULL};
    struct follow *f = follow_new(NULL, NULL);
    size_t size;

    parse_options(&(struct usage){.summary = "Say what a log holds.", .tables = {options}}, argc,
                  argv);
    if (!g_file_get_contents(input ?: "nmiprof.log", &text, &size, NULL))
        die("cannot read %s", input ?: "nmiprof.log");
    follow_feed(f, text, size);
    follow_finish(f);
    printf("%" PRIu64 " samples, %" PRIu64 " damaged lines\n", follow_status(f).samples,
           follow_status(f).damaged_lines);
    follow_free(f);
    return STATUS_OK;
}
