#include "host/pack/libraries.h"

#include <elf.h>
#include <string.h>

#include "host/pack/dynamic.h"
#include "host/util/error.h"

#define GLIBC_FOLDERS                                                                          \
    "/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/lib/i386-linux-gnu:/usr/lib/i386-linux-" \
    "gnu:/lib64:/usr/lib64:/lib32:/usr/lib32:/lib:/usr/lib"
#define MUSL_FOLDERS "/lib:/usr/local/lib:/usr/lib"

struct object {
    char *path, *origin;
    struct dynamic *dynamic;
    const struct object *loader; /* the one that first needed it */
};

struct search {
    struct pack *pack;
    bool musl;
    const char *library_path;
    char *system_path;
    GPtrArray *objects; /* in the order of loading, the program first */
    guint resolved;     /* how many of them have had their needs met */
    GHashTable *loaded; /* names and paths */
};

static void free_object(void *data)
{
    struct object *object = data;

    g_free(object->path);
    g_free(object->origin);
    dynamic_free(object->dynamic);
    g_free(object);
}

static const struct object *object_at(const struct search *s, guint index)
{
    return g_ptr_array_index(s->objects, index);
}

/* Packs `path` if it is an ELF file for the program's machine. */
static bool try_file(struct search *s, const char *path, const struct object *loader)
{
    if (g_hash_table_contains(s->loaded, path))
        return true;

    struct dynamic *dynamic = dynamic_read(path);

    if (!dynamic || (loader && dynamic->machine != loader->dynamic->machine) ||
        pack_path(s->pack, path) == INITRD_NONE) {
        dynamic_free(dynamic);
        return false;
    }

    const struct object object = {g_strdup(path), g_path_get_dirname(path), dynamic, loader};

    g_ptr_array_add(s->objects, g_memdup2(&object, sizeof object));
    g_hash_table_add(s->loaded, g_strdup(path));
    if (dynamic->soname)
        g_hash_table_add(s->loaded, g_strdup(dynamic->soname));
    return true;
}

/* g_free() it. */
static char *expand(const char *text, const struct object *owner)
{
    const char *const tokens[][2] = {
        {"${ORIGIN}", owner->origin},       {"$ORIGIN", owner->origin},
        {"${LIB}", "lib/x86_64-linux-gnu"}, {"$LIB", "lib/x86_64-linux-gnu"},
        {"${PLATFORM}", "x86_64"},          {"$PLATFORM", "x86_64"}};
    GString *expanded = g_string_new(text);

    for (size_t i = 0; i < COUNT_OF(tokens); i++)
        g_string_replace(expanded, tokens[i][0], tokens[i][1], 0);
    return g_string_free(expanded, false);
}

/* `folders` belongs to `owner`, and may be NULL. */
static bool try_folders(struct search *s, const char *folders, const struct object *owner,
                        const char *name, const struct object *loader)
{
    g_auto(GStrv) list = g_strsplit_set(folders ?: "", ":;\n", -1);

    for (char **folder = list; *folder; folder++) {
        g_autofree char *expanded = expand(**folder ? *folder : ".", owner);
        g_autofree char *path = g_build_filename(expanded, name, NULL);

        if (try_file(s, path, loader))
            return true;
    }
    return false;
}

/* The guest's CPU decides among the cache's variants, so all are packed. */
static bool try_cache(struct search *s, const char *name, const struct object *loader)
{
    g_auto(GStrv) paths = ld_cache_find(name);
    bool found = false;

    for (char **path = paths; *path; path++)
        found |= try_file(s, *path, loader);
    return found;
}

static bool find_for_glibc(struct search *s, const char *name, const struct object *loader)
{
    for (const struct object *o = loader; o && !loader->dynamic->runpath; o = o->loader)
        if (!o->dynamic->runpath && try_folders(s, o->dynamic->rpath, o, name, loader))
            return true;
    return try_folders(s, s->library_path, object_at(s, 0), name, loader) ||
           try_folders(s, loader->dynamic->runpath, loader, name, loader) ||
           try_cache(s, name, loader) || try_folders(s, GLIBC_FOLDERS, loader, name, loader);
}

/* musl's interpreter is its C library too, under all these names. */
static bool find_for_musl(struct search *s, const char *name, const struct object *loader)
{
    if (g_regex_match_simple("^lib(c|pthread|rt|m|dl|util|xnet)\\.", name, 0, 0) ||
        try_folders(s, s->library_path, object_at(s, 0), name, loader))
        return true;
    for (const struct object *o = loader; o; o = o->loader)
        if (try_folders(s, o->dynamic->runpath ?: o->dynamic->rpath, o, name, loader))
            return true;
    return try_folders(s, s->system_path ?: MUSL_FOLDERS, loader, name, loader);
}

static bool find(struct search *s, const char *name, const struct object *loader)
{
    g_autofree char *path = strchr(name, '/') ? expand(name, loader) : NULL;

    if (path)
        return try_file(s, path, loader);
    if (!g_hash_table_contains(s->loaded, name) &&
        !(s->musl ? find_for_musl : find_for_glibc)(s, name, loader))
        return false;
    g_hash_table_add(s->loaded, g_strdup(name));
    return true;
}

static void resolve(struct search *s, bool required)
{
    for (; s->resolved < s->objects->len; s->resolved++) {
        const struct object *object = object_at(s, s->resolved);

        for (guint i = 0; i < object->dynamic->needed->len; i++) {
            const char *name = object->dynamic->needed->pdata[i];

            if (!find(s, name, object) && required)
                die_with(STATUS_NOT_FOUND, "%s needs the library %s, which cannot be found",
                         object->path, name);
        }
    }
}

/* /lib/ld-musl-x86_64.so.1 reads /etc/ld-musl-x86_64.path. */
static void read_musl_path(struct search *s, const char *interpreter)
{
    g_autofree char *folder = g_path_get_dirname(interpreter), *prefix = g_path_get_dirname(folder);
    g_autofree char *path = g_build_filename(
        prefix, "etc",
        object_at(s, 0)->dynamic->machine == EM_386 ? "ld-musl-i386.path" : "ld-musl-x86_64.path",
        NULL);

    if (pack_path(s->pack, path) != INITRD_NONE &&
        g_file_get_contents(path, &s->system_path, NULL, NULL))
        g_strstrip(s->system_path);
}

static void start_linker(struct search *s, const char *preload)
{
    const struct object *program = object_at(s, 0);
    const char *interpreter = program->dynamic->interpreter;
    g_auto(GStrv) names = g_strsplit_set(preload ?: "", ": ", -1);

    if (!try_file(s, interpreter, program))
        die_with(STATUS_NOT_FOUND, "%s needs the interpreter %s, which is missing or damaged",
                 program->path, interpreter);
    s->musl = strstr(interpreter, "ld-musl");
    if (s->musl)
        read_musl_path(s, interpreter);
    else
        pack_path(s->pack, LD_SO_CACHE);
    for (char **name = names; *name; name++)
        if (**name && !find(s, *name, program))
            die_with(STATUS_NOT_FOUND, "LD_PRELOAD names the library %s, which cannot be found",
                     *name);
    resolve(s, true);
    if (!s->musl) /* pthread_exit(), pthread_cancel() and backtrace() load it */
        find(s, "libgcc_s.so.1", program);
}

void pack_libraries(struct pack *pack, const char *program, char **environment, GPtrArray *extras)
{
    struct search s = {.pack = pack,
                       .library_path = g_environ_getenv(environment, "LD_LIBRARY_PATH"),
                       .objects = g_ptr_array_new_with_free_func(free_object),
                       .loaded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};

    if (try_file(&s, program, NULL) && object_at(&s, 0)->dynamic->interpreter) {
        start_linker(&s, g_environ_getenv(environment, "LD_PRELOAD"));
        for (guint i = 0; i < extras->len; i++)
            try_file(&s, extras->pdata[i], object_at(&s, 0));
        resolve(&s, false);
    }
    g_ptr_array_unref(s.objects);
    g_hash_table_unref(s.loaded);
    g_free(s.system_path);
}
