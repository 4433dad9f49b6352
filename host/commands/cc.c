/* nmiprof cc: runs the C compiler with what a linked-in workload needs. */
#include <string.h>
#include <sys/wait.h>

#include "host/commands/commands.h"
#include "host/symbols/cache.h"
#include "host/util/error.h"
#include "host/util/installed.h"
#include "host/util/options.h"
#include "host/util/outfile.h"

#ifndef TARGET_CC
#define TARGET_CC "x86_64-linux-gnu-gcc"
#endif

static const char help[] =
    "Usage: nmiprof cc [COMPILER ARGUMENT...] -o IMAGE\n\n"
    "Build C, assembly, .o and .a files with a main() into an image that QEMU and GRUB can boot.\n"
    "With -c, -S or -E, only compile. nmiprof.h says what a workload may call.\n\n"
    "The compiler is " TARGET_CC ", or $NMIPROF_CC. Your arguments come after these:\n ";

/* The image lies in the top 2 GiB, where position-independent code runs as it is. */
static const char *const compile_flags[] = {
    "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer", "-mno-red-zone", "-fPIE", NULL};

/* Relaxing would turn loads from the GOT into 32-bit addresses, which do not reach up there. */
static const char *const link_flags[] = {
    "-static", "-nostdlib", "-Wl,--build-id,--no-relax,--eh-frame-hdr,-u,main",
    "-Wl,-z,noexecstack,-z,max-page-size=4096,-z,norelro", NULL};

static bool only_compiles(char **arguments)
{
    static const char *const stops[] = {"-c",        "-S", "-E", "-M", "-MM", "-fsyntax-only",
                                        "--version", NULL};

    for (; *arguments; arguments++)
        if (g_strv_contains(stops, *arguments))
            return true;
    return false;
}

static void add_kit_file(GStrvBuilder *command, const char *name)
{
    g_autofree char *path = installed_path_or_die(name);

    g_strv_builder_add(command, path);
}

static int run_compiler(GStrvBuilder *command)
{
    g_auto(GStrv) argv = g_strv_builder_end(command);
    g_autoptr(GError) error = NULL;
    int status;

    if (!g_spawn_sync(NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN, NULL,
                      NULL, NULL, NULL, &status, &error))
        die("cannot run the compiler, %s: %s", argv[0], error->message);
    return WIFEXITED(status) && WEXITSTATUS(status) == 0 ? STATUS_OK : STATUS_ERROR;
}

/* Adds all but -o, and returns what that names. */
static const char *add_all_but_output(GStrvBuilder *command, char **arguments)
{
    const char *output = NULL;
    g_autoptr(GPtrArray) others = g_ptr_array_new();

    for (; *arguments; arguments++) {
        if (!g_str_has_prefix(*arguments, "-o"))
            g_ptr_array_add(others, *arguments);
        else if (!(output = (*arguments)[2] ? *arguments + 2 : *++arguments))
            break;
    }
    if (!output)
        usage_error("name the image with -o");
    for (guint i = 0; i < others->len; i++) {
        refuse_to_overwrite(output, others->pdata[i]);
        if (g_str_has_suffix(others->pdata[i], ".asm"))
            die("the compiler cannot read %s; `nasm -f elf64` makes an object of it",
                (const char *)others->pdata[i]);
        if (strcmp(others->pdata[i], "-lc") != 0) /* the runtime is that */
            g_strv_builder_add(command, others->pdata[i]);
    }
    return output;
}

static int link_image(GStrvBuilder *command, char **arguments)
{
    g_strv_builder_addv(command, (const char **)link_flags);
    g_strv_builder_add(command, "-T");
    add_kit_file(command, "kit/linker.ld");
    add_kit_file(command, "kit/kernel.o");

    const char *output = add_all_but_output(command, arguments);
    struct outfile *out = outfile_open(output);

    /* After the user's archives, whose own malloc() or open() the linker would otherwise skip. */
    g_strv_builder_add(command, "-Xlinker");
    add_kit_file(command, "kit/runtime.o");
    g_strv_builder_add_many(command, "-lgcc_eh", "-lgcc", "-o", out->temporary ?: out->path, NULL);
    if (run_compiler(command) != STATUS_OK)
        exit(STATUS_ERROR); /* the compiler has said why */
    outfile_commit(out);
    cache_add(output);
    return STATUS_OK;
}

int cmd_cc(int argc, char **argv)
{
    const char *compiler = g_getenv("NMIPROF_CC");

    if (argc < 2)
        usage_error("there is nothing to compile");
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        g_autofree char *flags = g_strjoinv(" ", (char **)compile_flags);

        printf("%s %s\n", help, flags);
        return STATUS_OK;
    }

    g_autoptr(GStrvBuilder) command = g_strv_builder_new();

    g_strv_builder_add(command, compiler && *compiler ? compiler : TARGET_CC);
    g_strv_builder_addv(command, (const char **)compile_flags);
    g_strv_builder_add(command, "-isystem");
    add_kit_file(command, "kit/include");
    if (!only_compiles(argv + 1))
        return link_image(command, argv + 1);
    g_strv_builder_addv(command, (const char **)argv + 1);
    return run_compiler(command);
}
