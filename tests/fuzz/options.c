/* The kernel command line, with and without a loader's path before it. */
#include <stdlib.h>
#include <string.h>

#include "lib/options.h"
#include "lib/stack.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct options o;

    for (int path_first = 0; path_first < 2; path_first++) {
        char *line = strndup((const char *)data, size);

        options_init(&o);
        if (!options_parse(&o, line, path_first)) {
            if (!o.error[0])
                abort();
        } else if (o.argv[o.argc] || !o.argv[o.argc - 1] || o.max_stack - 1 >= STACK_MAX_FRAMES ||
                   (o.period && o.frequency) || !o.baud) {
            abort();
        }
        free(line);
    }
    return 0;
}
