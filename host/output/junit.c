#include "host/output/junit.h"

#include <string.h>

#include "lib/base.h"

#define SKIP " # SKIP "
#define BAIL "Bail out! "

enum outcome {
    PASSED,
    FAILED,
    SKIPPED,
    BROKEN,
    OUTCOMES,
};

struct suite {
    const char *name;
    GString *cases;
    unsigned count[OUTCOMES];
};

static G_GNUC_PRINTF(2, 3) void append_xml(GString *xml, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *text = g_markup_vprintf_escaped(format, arguments);

    va_end(arguments);
    g_string_append(xml, text);
}

static void add_case(struct suite *suite, const char *name, enum outcome outcome, const char *why)
{
    static const char *const elements[] = {
        [FAILED] = "failure", [SKIPPED] = "skipped", [BROKEN] = "error"};

    suite->count[outcome]++;
    append_xml(suite->cases, "    <testcase classname=\"%s\" name=\"%s\">", suite->name, name);
    if (outcome != PASSED)
        append_xml(suite->cases, "<%s message=\"%s\"/>", elements[outcome], why);
    else if (*why)
        append_xml(suite->cases, "<system-out>%s</system-out>", why);
    g_string_append(suite->cases, "</testcase>\n");
}

static void add_line(struct suite *suite, const char *line, const char *next)
{
    const bool failed = g_str_has_prefix(line, "not ok ");
    const char *dash = strstr(line, " - "), *skip = strstr(line, SKIP);

    if (g_str_has_prefix(line, BAIL))
        add_case(suite, "the run", BROKEN, line + strlen(BAIL));
    if (g_str_has_prefix(line, "1..0") && skip)
        add_case(suite, "every check", SKIPPED, skip + strlen(SKIP));
    if (!dash || (!failed && !g_str_has_prefix(line, "ok ")))
        return;

    const char *start = dash + strlen(" - ");
    g_autofree char *name = g_strndup(start, skip > start ? (size_t)(skip - start) : strlen(start));

    if (skip)
        add_case(suite, name, SKIPPED, skip + strlen(SKIP));
    else
        add_case(suite, name, failed ? FAILED : PASSED,
                 g_str_has_prefix(next, "# ") ? next + 2 : "");
}

void junit_from_tap(const GPtrArray *lines, const char *name, FILE *out)
{
    g_autoptr(GString) cases = g_string_new("");
    g_autoptr(GString) tap = g_string_new("");
    g_autofree char *title = g_markup_escape_text(name, -1);
    struct suite suite = {name, cases, {0}};
    const unsigned *count = suite.count;

    for (guint i = 0; i < lines->len; i++) {
        add_line(&suite, lines->pdata[i], i + 1 < lines->len ? lines->pdata[i + 1] : "");
        append_xml(tap, "%s\n", (const char *)lines->pdata[i]);
    }
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "  <testsuite name=\"%s\" tests=\"%u\" failures=\"%u\" errors=\"%u\" skipped=\"%u\">\n"
            "%s    <system-out>%s</system-out>\n  </testsuite>\n</testsuites>\n",
            title, count[PASSED] + count[FAILED] + count[SKIPPED] + count[BROKEN], count[FAILED],
            count[BROKEN], count[SKIPPED], cases->str, tap->str);
}
