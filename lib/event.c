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

bool event_parse(const char *text, size_t length, struct event *event)
{
    size_t base = 0;

    if (length >= sizeof event->name)
        return false;
    *event = (struct event){.kind = EVENT_RAW, .modes = EVENT_USER | EVENT_KERNEL};
    memcpy(event->name, text, length);
    while (base < length && text[base] != ':')
        base++;
    if (base < length && !parse_modes(text + base + 1, text + length, &event->modes))
        return false;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strlen(names[i].name) == base && memcmp(names[i].name, text, base) == 0) {
            event->kind = names[i].kind;
            return true;
        }
    }
    return event->name[0] == 'r' &&
           parse_digits(event->name + 1, 16, &event->raw) == event->name + base;
}
