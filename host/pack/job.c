#include "host/pack/job.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/pack/libraries.h"
#include "host/util/error.h"
#include "lib/program.h"

/* A folder that is merely named in an argument is packed only up to these. */
#define FOLDER_MAX_SIZE  (64 * MIB)
#define FOLDER_MAX_FILES 10000

static void check_program(const char *path)
{
    uint8_t head[INITRD_PAGE];
    struct program program = {0};
    struct stat status;

    if (stat(path, &status))
        die_with(errno == EACCES ? STATUS_NOT_EXECUTABLE : STATUS_NOT_FOUND, "cannot run %s: %s",
                 path, g_strerror(errno));
    if (!S_ISREG(status.st_mode))
        die_with(STATUS_NOT_EXECUTABLE, "cannot run %s: it is %s", path,
                 S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");

    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t size = fd < 0 || access(path, X_OK) ? -1 : read(fd, head, sizeof head);
    const char *failure = size < 0 ? g_strerror(errno)
                                   : program_read(&program, (struct bytes){head, (size_t)size},
                                                  (uint64_t)status.st_size);

    if (failure)
        die_with(STATUS_NOT_EXECUTABLE, "cannot run %s: %s%s", path, failure,
                 size >= 2 && memcmp(head, "#!", 2) == 0 ? "; name its interpreter, then the script"
                                                         : "");
    close(fd);
    if (!program.entry)
        die_with(STATUS_NOT_EXECUTABLE, "cannot run %s: it is a library, with no entry point",
                 path);
}

char *job_find_program(const char *word)
{
    char *path = strchr(word, '/') ? g_strdup(word) : g_find_program_in_path(word);

    if (!path)
        die_with(STATUS_NOT_FOUND, "%s: command not found", word);
    check_program(path);
    return path;
}

static uint64_t counted_size, counted_files; /* nftw() passes its callback nothing */

static int count_file(const char *path, const struct stat *status, int type, struct FTW *where)
{
    (void)path, (void)where;
    counted_size += type == FTW_F ? (uint64_t)status->st_size : 0;
    return counted_size > FOLDER_MAX_SIZE || ++counted_files > FOLDER_MAX_FILES;
}

/* "." and "/" are often no paths at all, and /tmp is a place to write. */
static bool is_input_folder(const char *path)
{
    g_autofree char *here = g_get_current_dir(), *real = realpath(here, NULL);
    g_autofree char *inside = g_strconcat(real ?: "", "/", NULL),
                    *folder = g_strconcat(path, "/", NULL);

    counted_size = counted_files = 0;
    return !g_str_has_prefix(inside, folder) &&
           !g_regex_match_simple("^/(tmp|var/tmp|dev|dev/shm|sys.*|)$", path, 0, 0) &&
           nftw(path, count_file, 16, FTW_PHYS) == 0;
}

/* If there is nothing there, the program may mean to write it, and needs the folder. */
static void pack_named(struct pack *pack, const char *path, GPtrArray *found)
{
    const uint32_t index = *path ? pack_path(pack, path) : INITRD_NONE;
    g_autofree char *folder = g_path_get_dirname(path);

    if (index == INITRD_NONE)
        pack_path(pack, folder);
    else if (!g_file_test(path, G_FILE_TEST_IS_DIR) || is_input_folder(pack_real_path(pack, index)))
        pack_tree(pack, path, found);
}

/* FILE, --option=FILE, if=FILE and -fFILE. */
static void pack_argument(struct pack *pack, const char *word, GPtrArray *found)
{
    const char *equals = strchr(word, '=');

    pack_named(pack, word, found);
    if (equals)
        pack_named(pack, equals + 1, found);
    if (word[0] == '-' && g_ascii_isalpha(word[1]) && g_file_test(word + 2, G_FILE_TEST_IS_REGULAR))
        pack_named(pack, word + 2, found);
}

/* glibc would fall back on the C locale and on UTC without a word. */
static void pack_locale(struct pack *pack, const char *variable, GPtrArray *found)
{
    const char *value = strchr(variable, '=') + 1;

    if (g_str_has_prefix(variable, "TZ=")) {
        g_autofree char *zone =
            g_build_filename("/usr/share/zoneinfo", value + (*value == ':'), NULL);

        pack_path(pack, zone);
    } else if ((g_str_has_prefix(variable, "LANG=") || g_str_has_prefix(variable, "LC_")) &&
               strlen(value) > 1) {
        g_autoptr(GString) folder = g_string_new("/usr/lib/locale/");

        g_string_replace(g_string_append(folder, value), "UTF-8", "utf8", 1);
        if (pack_tree(pack, folder->str, found) == INITRD_NONE)
            pack_path(pack, "/usr/lib/locale/locale-archive");
    }
}

/* What a C library reads to name users and to tell the time, and what two interpreters cannot do
 * without. */
static void pack_companions(struct pack *pack, const char *program, GPtrArray *found)
{
    g_autofree char *name = g_path_get_basename(program), *folder = g_path_get_dirname(program);
    g_autofree char *python = g_build_filename(folder, "../lib", name, NULL);

    pack_path(pack, "/etc/passwd");
    pack_path(pack, "/etc/group");
    pack_path(pack, "/etc/localtime");
    if (g_str_has_prefix(name, "python3."))
        pack_named(pack, python, found);
    if (strcmp(program, "/usr/bin/perl") == 0)
        pack_named(pack, "/usr/lib/x86_64-linux-gnu/perl-base", found);
}

void job_pack(struct pack *pack, const char *program, const char *cgroup, char **arguments,
              const struct job_setting *setting)
{
    g_autoptr(GPtrArray) found = g_ptr_array_copy(setting->files, NULL, NULL);
    const uint32_t index = pack_path(pack, program);

    if (index == INITRD_NONE)
        die_with(STATUS_NOT_EXECUTABLE, "cannot pack %s: %s", program, g_strerror(errno));
    for (char **word = arguments + 1; *word; word++)
        pack_argument(pack, *word, found);
    for (char **variable = setting->environment; *variable; variable++)
        pack_locale(pack, *variable, found);
    pack_companions(pack, pack_real_path(pack, index), found);
    pack_libraries(pack, pack_real_path(pack, index), setting->environment, found);
    pack_job(pack, program, cgroup, arguments, setting->environment, setting->input);
}
