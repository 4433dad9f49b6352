/* libFuzzer target: the log reader, the profile model and every output.
 *
 * Checksums would stop nearly every mutation at the first stage. So an input is read twice: as the
 * text of a log, and as records (a length byte, then that many bytes) that are framed soundly. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/output/diff.h"
#include "host/output/folded.h"
#include "host/output/html.h"
#include "host/output/perf_data.h"
#include "host/output/pprof.h"
#include "host/output/report.h"
#include "host/output/rewrite.h"
#include "host/output/script.h"
#include "host/output/summary.h"
#include "host/output/svg.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_everything(struct profile *p, FILE *out)
{
    const struct report_options report = {
        .table = {{SORT_SYM, SORT_SRCLINE, SORT_TID, SORT_CGROUP}, 4, true, true, true, true}};
    struct comparison c;

    summary_print_json(p, out);
    summary_print(p, out);
    report_print(p, &report, out);
    report_print_json(p, &report, out);
    script_print(p, &(struct script_options){true, true, true, true}, out);
    if (!p->event_count)
        return;
    folded_write(p, 0, true, out);
    svg_write(p, 0, true, out);
    html_write(p, true, out);
    pprof_write(p, true, out);
    perf_data_write(p, out);
    comparison_init(&c, (struct profile *[]){p, p}, (unsigned[]){0, 0});
    diff_print(&c, 0, out);
    diff_write_svg(&c, true, out);
    comparison_clear(&c);
    if (p->run->has_header) {
        rewrite_profiles((struct profile *[]){p, p}, 2, FORM_BUILD_IDS, out);
        rewrite_profiles(&p, 1, p->tasks.indexed ? FORM_ADDRESSES : FORM_BUILD_IDS, out);
    }
}

static void read_and_close(FILE *file, FILE *out)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fileno(file));

    fflush(file);

    struct log *log = log_read(path, LOG_KEEP_OTHERS, NULL);

    if (log) {
        struct profile *p = profile_new(log, log->runs->pdata[0], &(struct binary_search){0});

        write_everything(p, out);
        profile_free(p);
        log_free(log);
    }
    fclose(file);
}

static FILE *new_file(void)
{
    return fdopen(memfd_create("log", 0), "w");
}

static void emit(void *file, const char *line, size_t length)
{
    fwrite(line, 1, length, file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *out = fopen("/dev/null", "w"), *text = new_file(), *framed = new_file();
    struct line_writer lines = {.emit = emit, .sink = framed};

    fwrite(data, 1, size, text);
    read_and_close(text, out);
    for (size_t at = 0; at < size; at += 1 + data[at]) {
        lines.sequence += !data[at]; /* an empty record stands for a lost line */
        line_send_record(&lines, (struct bytes){data + at + 1, min_u64(data[at], size - at - 1)});
    }
    read_and_close(framed, out);
    fclose(out);
    return 0;
}
