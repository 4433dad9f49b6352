#include "host/vm/work.h"

#include "host/util/options.h"

static char *kernel;

const GOptionEntry work_flags[] = {
    {"kernel", 0, 0, G_OPTION_ARG_FILENAME, &kernel,
     "Run an image from `nmiprof cc`; the words after -- are its arguments", "IMAGE"},
    G_OPTION_ENTRY_NULL,
};

void work_prepare(struct boot *boot, char **operands)
{
    if (!kernel && *operands)
        usage_error("arguments need an image: name one with --kernel");
    boot_set_image(boot, kernel);
    for (; *operands; operands++)
        boot_add_argument(boot, *operands);
}
