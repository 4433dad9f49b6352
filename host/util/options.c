#include "host/util/options.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "host/util/error.h"

static int usage_status = STATUS_USAGE;

void set_usage_status(int status)
{
    usage_status = status;
}

void usage_error(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    die_with(usage_status, "%s (see '%s --help')", message, g_get_prgname() ?: "nmiprof");
}

uint64_t option_number(const char *option, const char *text, uint64_t min, uint64_t max)
{
    guint64 value;

    if (!g_ascii_string_to_unsigned(text, 10, min, max, &value, NULL))
        usage_error("%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", option, min, max,
                    text);
    return value;
}

double option_percent(const char *option, const char *text)
{
    char *end;
    const double value = g_ascii_strtod(text, &end);

    if (end == text || end[*end == '%'] || !isfinite(value) || value < 0)
        usage_error("%s takes a percentage, not '%s'", option, text);
    return value;
}

/* The option with that long name, or if `name` is NULL with that letter; or NULL. */
static const GOptionEntry *find_option(const struct usage *usage, const char *name, char letter)
{
    for (size_t i = 0; i < OPTION_TABLES; i++)
        for (const GOptionEntry *e = usage->tables[i]; e && e->long_name; e++)
            if (name ? !strcmp(name, e->long_name) : letter == e->short_name)
                return e;
    return NULL;
}

static bool takes_value(const GOptionEntry *e)
{
    return e->arg != G_OPTION_ARG_NONE && !(e->flags & G_OPTION_FLAG_NO_ARG);
}

/* Moves the option at `words[0]` to `options`, its value joined on so that GOption cannot take
 * that for anything else. Letters without values may come first, as in -gs dso. Returns how many
 * words it was. */
static int take_option(const struct usage *usage, char **words, GPtrArray *options)
{
    const char *word = words[0], *letter = word + 1;
    const bool is_long = *letter == '-';
    const GOptionEntry *e = find_option(usage, is_long ? word + 2 : NULL, *letter);

    for (; !is_long && e && !takes_value(e) && letter[1]; e = find_option(usage, NULL, *++letter))
        g_ptr_array_add(options, g_strdup_printf("-%c", *letter));
    if (!e || !takes_value(e)) {
        g_ptr_array_add(options, g_strconcat("-", letter, NULL));
        return 1;
    }

    const bool attached = !is_long && letter[1];

    if (!attached && !words[1])
        usage_error("%s needs a value", word);
    g_ptr_array_add(options,
                    g_strdup_printf("--%s=%s", e->long_name, attached ? letter + 1 : words[1]));
    return attached ? 1 : 2;
}

static void apply_options(const struct usage *usage, char ***options)
{
    g_autoptr(GOptionContext) context = g_option_context_new(usage->operands);
    g_autoptr(GError) error = NULL;

    g_option_context_set_summary(context, usage->summary);
    g_option_context_set_description(context, usage->epilogue);
    for (size_t i = 0; i < OPTION_TABLES && usage->tables[i]; i++)
        g_option_context_add_main_entries(context, usage->tables[i], NULL);
    if (!g_option_context_parse_strv(context, options, &error))
        usage_error("%c%s", g_ascii_tolower(error->message[0]), error->message + 1);
}

char **parse_options(const struct usage *usage, int argc, char **argv)
{
    static char **operands; /* static, so that leak checkers see it in use */
    g_autofree char *name = g_strconcat("nmiprof ", argv[0], NULL);
    GPtrArray *options = g_ptr_array_new();
    bool stopped = false;
    int count = 0;

    g_set_prgname(name);
    g_ptr_array_add(options, g_strdup(name));
    operands = g_renew(char *, operands, (size_t)argc);
    for (int i = 1; i < argc;) {
        if (stopped || argv[i][0] != '-' || !argv[i][1]) {
            operands[count++] = argv[i++];
            stopped |= usage->stop_at_operand;
        } else if (!strcmp(argv[i], "--")) {
            stopped = true;
            i++;
        } else {
            i += take_option(usage, argv + i, options);
        }
    }
    operands[count] = NULL;
    g_ptr_array_add(options, NULL);

    g_auto(GStrv) words = (char **)g_ptr_array_free(options, false);

    apply_options(usage, &words);
    if (count < usage->min_operands)
        usage_error("expected %s", usage->operands);
    if (usage->max_operands != ANY_NUMBER && count > usage->max_operands)
        usage_error("unexpected argument '%s'%s", operands[usage->max_operands],
                    find_option(usage, "input", 0) && !access(operands[usage->max_operands], F_OK)
                        ? "; name a log with -i"
                        : "");
    return operands;
}
