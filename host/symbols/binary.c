#include "host/symbols/binary.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/stat.h>

#include "host/symbols/cache.h"
#include "host/symbols/cfi.h"
#include "host/util/error.h"
#include "host/util/installed.h"
#include "host/util/text.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define STOCK_IMAGE  "nmiprof.elf"

struct binary *binary_new(const struct binary_search *search, const char *path,
                          const char *build_id, bool kernel)
{
    struct binary *b = g_new0(struct binary, 1);

    b->search = search;
    b->path = g_strdup(path);
    b->build_id = build_id && *build_id ? g_strdup(build_id) : NULL;
    b->kernel = kernel;
    b->anonymous = !b->build_id && !kernel && (!*path || *path == '[' || !strcmp(path, "//anon"));
    if (b->anonymous)
        b->name = text_safe(bytes_of(*path == '[' ? path : "[anon]"));
    else
        b->name = text_safe(bytes_of(*path ? base_name(path) : "[kernel]"));
    return b;
}

void binary_free(struct binary *b)
{
    g_clear_pointer(&b->symbols, g_array_unref);
    g_clear_pointer(&b->unnamed, g_array_unref);
    g_clear_pointer(&b->made_names, g_ptr_array_unref);
    g_clear_pointer(&b->units, g_array_unref);
    g_clear_pointer(&b->subprograms, g_hash_table_unref);
    g_clear_pointer(&b->rules, rule_source_free);
    dwarf_end(b->dwarf);
    elf_end(b->elf);
    elf_end(b->debug);
    g_free(b->file);
    g_free(b->debug_file);
    g_free(b->build_id);
    g_free(b->name);
    g_free(b->path);
    g_free(b);
}

char *archive_member(const struct binary *b, bool debug)
{
    g_autofree char *key = b->build_id
                               ? g_strdup(b->build_id)
                               : g_compute_checksum_for_string(G_CHECKSUM_SHA1, b->path, -1);

    return g_strconcat(key, debug ? ".debug" : "", NULL);
}

static void add_place(GPtrArray *places, const char *folder, const char *rest)
{
    if (folder && *rest)
        g_ptr_array_add(places, g_build_filename(folder, rest, NULL));
}

static GPtrArray *places_of_file(const struct binary *b)
{
    GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
    const struct binary_search *s = b->search;
    g_autofree char *member = archive_member(b, false);

    add_place(places, s->archive, member);
    if (s->image && (b->kernel || b->build_id))
        add_place(places, "", s->image);
    add_place(places, s->symfs, b->path);
    add_place(places, s->symfs, base_name(b->path));
    add_place(places, "", b->path);
    if (b->build_id) {
        char *stock = installed_path(STOCK_IMAGE);

        g_ptr_array_add(places, cache_path(b->build_id));
        add_place(places, s->nearby, base_name(b->path));
        if (stock)
            g_ptr_array_add(places, stock);
    }
    return places;
}

/* Opens `path` if it has the build ID that the log gave, or like the log's file none. */
static Elf *open_matching(const struct binary *b, const char *path, bool *differs)
{
    Elf *elf = elf_open(path);
    g_autofree char *id = elf ? elf_build_id(elf) : NULL;

    if (elf && g_strcmp0(id, b->build_id)) {
        *differs = true;
        elf_end(elf);
        return NULL;
    }
    return elf;
}

/* With no build ID, a file's age is all that can show that it has been rebuilt. */
static bool newer_than_log(const struct binary *b, const char *path)
{
    struct stat status;

    return !b->build_id && b->search->recorded && !strcmp(path, b->path) && !stat(path, &status) &&
           status.st_mtime > b->search->recorded;
}

static void find_file(struct binary *b)
{
    g_autoptr(GPtrArray) places = places_of_file(b);
    const char *problem = "cannot be found";

    for (guint i = 0; i < places->len; i++) {
        const char *place = places->pdata[i];
        bool differs = false;

        if (newer_than_log(b, place)) {
            problem = "has changed since the log was written";
        } else if ((b->elf = open_matching(b, place, &differs))) {
            b->file = g_strdup(place);
            return;
        } else if (differs && b->kernel && !g_strcmp0(place, b->search->image)) {
            problem = "is not the image that -k names";
        } else if (differs && !strcmp(place, b->path) && !(b->kernel && b->search->image)) {
            problem = "has been rebuilt or replaced";
        }
    }
    warning("%s (build ID %s) %s, so addresses stand in for its symbols; give the original with %s",
            *b->path ? b->path : "the kernel image", b->build_id ?: "none", problem,
            b->kernel ? "-k" : "--symfs");
}

Elf *binary_elf(struct binary *b)
{
    if (!b->looked_for_file && !b->anonymous)
        find_file(b);
    b->looked_for_file = true;
    return b->elf;
}

static GPtrArray *places_of_debug_file(const struct binary *b)
{
    GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *member = archive_member(b, true);
    g_autofree char *by_id = g_strdup_printf(DEBUG_FOLDER "/.build-id/%.2s/%s", member, member + 2);
    g_autofree char *folder = g_path_get_dirname(b->file);
    g_autofree char *hidden = g_build_filename(folder, ".debug", NULL);
    GElf_Word crc;
    const char *link = dwelf_elf_gnu_debuglink(b->elf, &crc) ?: "";

    add_place(places, b->search->archive, member);
    add_place(places, b->search->symfs, by_id);
    add_place(places, b->search->symfs, by_id + sizeof DEBUG_FOLDER);
    add_place(places, "", by_id);
    add_place(places, folder, link);
    add_place(places, hidden, link);
    g_ptr_array_add(places, g_strconcat(b->file, ".debug", NULL));
    g_ptr_array_add(places, cache_path(b->build_id)); /* perhaps from before it was stripped */
    return places;
}

/* DWARF counts for more than a symbol table, which counts for more than nothing. */
static int detail(Elf *elf)
{
    if (elf_section(elf, ".debug_info", NULL) || elf_section(elf, ".zdebug_info", NULL))
        return 2;
    return elf_section(elf, ".symtab", NULL) != NULL;
}

Elf *binary_debug(struct binary *b)
{
    if (b->looked_for_debug || !binary_elf(b) || !b->build_id)
        return b->debug;
    b->looked_for_debug = true;

    g_autoptr(GPtrArray) places = places_of_debug_file(b);

    for (guint i = 0; i < places->len && !b->debug; i++) {
        Elf *elf = open_matching(b, places->pdata[i], &(bool){false});

        if (detail(elf) > detail(b->elf)) {
            b->debug = elf;
            b->debug_file = g_strdup(places->pdata[i]);
        } else {
            elf_end(elf);
        }
    }
    return b->debug;
}

Dwarf *binary_dwarf(struct binary *b)
{
    if (!b->read_dwarf && binary_elf(b))
        b->dwarf = dwarf_begin_elf(binary_debug(b) ?: b->elf, DWARF_C_READ, NULL);
    b->read_dwarf = true;
    return b->dwarf;
}

bool binary_address(struct binary *b, uint64_t offset, uint64_t *address)
{
    GElf_Phdr segment;

    for (int i = 0; binary_elf(b) && gelf_getphdr(b->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
            *address = offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
    }
    return false;
}

struct bytes binary_code(struct binary *b, uint64_t address)
{
    size_t size = 0;
    const uint8_t *file = binary_elf(b) ? (const uint8_t *)elf_rawfile(b->elf, &size) : NULL;
    GElf_Phdr segment;

    for (int i = 0; file && gelf_getphdr(b->elf, i, &segment); i++) {
        const uint64_t into = address - segment.p_vaddr;

        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && into < segment.p_filesz &&
            segment.p_offset <= size && segment.p_filesz <= size - segment.p_offset)
            return (struct bytes){file + segment.p_offset + into, segment.p_filesz - into};
    }
    return (struct bytes){0};
}

unsigned binary_word_size(const struct binary *b)
{
    return gelf_getclass(b->elf) == ELFCLASS32 ? 4 : 8;
}
