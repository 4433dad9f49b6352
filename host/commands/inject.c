/* nmiprof inject: rewrites a log's addresses as build IDs and file offsets, or back. */
#include "host/commands/commands.h"
#include "host/commands/reader.h"
#include "host/output/rewrite.h"
#include "host/util/error.h"
#include "host/util/outfile.h"

int cmd_inject(int argc, char **argv)
{
    static gboolean build_ids, addresses;
    static char *output;
    static const GOptionEntry options[] = {
        {"sample-buildids", 0, 0, G_OPTION_ARG_NONE, &build_ids,
         "Turn each address into a build ID and a file offset, and drop the mappings", NULL},
        {"sample-ips", 0, 0, G_OPTION_ARG_NONE, &addresses,
         "Turn them back into addresses, with made-up mappings", NULL},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The new log; - is stdout", "LOG"},
        G_OPTION_ENTRY_NULL,
    };
    static const struct usage usage = {
        .summary = "Rewrite a log so that it does not depend on where programs were loaded.",
        .tables = {input_option, options, reading_options},
    };

    parse_options(&usage, argc, argv);
    if (build_ids == addresses)
        usage_error("give either --sample-buildids or --sample-ips");
    if (!output)
        usage_error("name the new log with -o");
    reader_protect_inputs(output, NULL);

    struct profile *p = reader_open(NULL, READ_TO_REWRITE);

    if (build_ids == !!(p->run->header.flags & RUN_BUILD_IDS))
        die("%s already holds %s", p->log->name, build_ids ? "build IDs and offsets" : "addresses");

    struct outfile *out = outfile_open(output);

    rewrite_profiles(&p, 1, build_ids ? FORM_BUILD_IDS : FORM_ADDRESSES, out->stream);
    reader_protect_inputs(output, p);
    outfile_commit(out);
    reader_close(p);
    return STATUS_OK;
}
