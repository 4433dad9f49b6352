#include "lib/event.h"

#include "lib/number.h"
#include "lib/string.h"

static const struct {
    const char *name;
    enum event_kind kind;
} names[] = {
    {"cycles", EVENT_CYCLES},
    {"cpu-cycles", EVENT_CYCLES},
    {"instructions", EVENT_INSTRUCTIONS},
    {"ref-cycles", EVENT_REF_CYCLES},
    {"branches", EVENT_BRANCHES},
    {"branch-instructions", EVENT_BRANCHES},
    {"branch-misses", EVENT_BRANCH_MISSES},
    {"cache-references", EVENT_CACHE_REFERENCES},
    {"cache-misses", EVENT_CACHE_MISSES},
    {"cpu-clock", EVENT_CPU_CLOCK},
    {"task-clock", EVENT_CPU_CLOCK},
    {"ibs_fetch", EVENT_IBS_FETCH},
    {"ibs_op", EVENT_IBS_OP},
};

static bool parse_modes(const char *at, const char *end, uint32_t *modes)
{
    for (*modes = 0; at < end; at++) {
        if (*at != 'u' && *at != 'k')
            return false;
        *modes |= *at == 'u' ? EVENT_USER : EVENT_KERNEL;
    }
    return *modes;
}

static size_t span(const char *text, size_t length, char stop)
{
    size_t size = 0;

    while (size < length && text[size] != stop)
        size++;
    return size;
}

static bool parse_name(const char *text, size_t length, struct event *event)
{
    char digits[24] = {0};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strlen(names[i].name) == length && memcmp(names[i].name, text, length) == 0) {
            event->kind = names[i].kind;
            return true;
        }
    }
    if (!length || length > sizeof digits || text[0] != 'r')
        return false;
    memcpy(digits, text + 1, length - 1);
    return parse_digits(digits, 16, &event->raw) == digits + length - 1;
}

bool event_parse(const char *text, size_t length, struct event *event)
{
    const size_t spec = span(text, length, '@'), base = span(text, spec, ':');
    const size_t label = spec < length ? spec + 1 : 0;

    if (label == length || length - label >= sizeof event->name)
        return false;
    *event = (struct event){.kind = EVENT_RAW, .modes = EVENT_USER | EVENT_KERNEL};
    memcpy(event->name, text + label, length - label);
    return (base == spec || parse_modes(text + base + 1, text + spec, &event->modes)) &&
           parse_name(text, base, event);
}

struct event event_of_kind(enum event_kind kind)
{
    struct event event;
    size_t i = 0;

    while (names[i].kind != kind)
        i++;
    event_parse(names[i].name, strlen(names[i].name), &event);
    return event;
}
