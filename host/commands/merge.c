/* nmiprof merge: adds logs up into one, in build IDs and offsets. */
#include "host/commands/commands.h"
#include "host/commands/reader.h"
#include "host/output/rewrite.h"
#include "host/util/error.h"
#include "host/util/outfile.h"

static void check_events(const struct profile *first, const struct profile *other)
{
    bool same = first->event_count == other->event_count;

    for (unsigned i = 0; same && i < other->event_count; i++)
        same = profile_same_event(first, other, i) >= 0 && profile_same_event(other, first, i) >= 0;
    if (!same)
        reader_refuse_events("merge", first, other);
}

int cmd_merge(int argc, char **argv)
{
    static char *output;
    static const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The new log; - is stdout", "LOG"},
        G_OPTION_ENTRY_NULL,
    };
    static const struct usage usage = {
        .operands = "LOG...",
        .summary = "Add up logs of the same events, from any runs, VMs and load addresses.",
        .tables = {options, reading_options},
        .min_operands = 1,
        .max_operands = ANY_NUMBER,
    };
    char **paths = parse_options(&usage, argc, argv);
    g_autoptr(GPtrArray) profiles = g_ptr_array_new_with_free_func((GDestroyNotify)reader_close);

    if (!output)
        usage_error("name the new log with -o");
    for (guint i = 0; paths[i]; i++) {
        refuse_to_overwrite(output, paths[i]);
        g_ptr_array_add(profiles, reader_open(paths[i], READ_TO_REWRITE));
        check_events(profiles->pdata[0], profiles->pdata[i]);
    }

    struct outfile *out = outfile_open(output);

    rewrite_profiles((struct profile **)profiles->pdata, profiles->len, FORM_BUILD_IDS,
                     out->stream);
    FOR_EACH_ITEM (const struct profile, p, profiles)
        reader_protect_inputs(output, p);
    outfile_commit(out);
    return STATUS_OK;
}
