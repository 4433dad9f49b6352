#include "host/util/scratch.h"

#include <glib.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base.h"

static GSList *volatile paths;

/* Also runs in a signal handler. */
static void remove_all(void)
{
    for (const GSList *path = paths; path; path = path->next)
        if (unlink(path->data))
            rmdir(path->data);
}

static void on_fatal_signal(int number)
{
    remove_all();
    raise(number);
}

void remove_at_exit(const char *path)
{
    static const int fatal[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE, SIGXFSZ};
    const struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = (int)SA_RESETHAND};
    struct sigaction old;

    if (!paths)
        atexit(remove_all);
    paths = g_slist_prepend(paths, g_strdup(path));
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if (!sigaction(fatal[i], NULL, &old) && old.sa_handler == SIG_DFL)
            sigaction(fatal[i], &action, NULL);
}
