#include "host/util/installed.h"

#include "host/util/error.h"
#include "lib/base.h"

char *installed_path(const char *name)
{
    static const char *const folders[] = {".", "../lib/nmiprof"};
    g_autofree char *command = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *home = g_path_get_dirname(command ? command : "/");

    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        g_autofree char *path = g_build_filename(folders[i], name, NULL);
        g_autofree char *whole = g_canonicalize_filename(path, home);

        if (g_file_test(whole, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&whole);
    }
    return NULL;
}

char *installed_path_or_die(const char *name)
{
    char *path = installed_path(name);

    if (!path)
        die("%s is neither beside this command nor in ../lib/nmiprof; build or install again",
            name);
    return path;
}
