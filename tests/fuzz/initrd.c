/* The initrd's reader. The input is laid over a small, sound initrd by exclusive or, and all that
 * is accepted is then used as the kernel would: contents are written to, and the rest read. */
#include <stdlib.h>
#include <string.h>

#include "lib/initrd.h"

#define SPAN(field)                                       \
    {                                                     \
        offsetof(struct sound, field), sizeof sound.field \
    }

static const struct sound {
    struct initrd_header header;
    struct initrd_file files[3];
    struct initrd_job job;
    char name[2], path[3];
} sound = {
    .header = {.magic = INITRD_MAGIC, .contents = INITRD_PAGE, .files = 3, .jobs = 1},
    .files = {{.folder = INITRD_NONE, .mode = INITRD_FOLDER},
              {.mode = INITRD_REGULAR, .name = SPAN(name), .content = {INITRD_PAGE, 9}},
              {.mode = INITRD_SYMLINK, .name = SPAN(name), .content = {2 * INITRD_PAGE, 1}}},
    .job = {SPAN(path), SPAN(path), SPAN(name), SPAN(name), .input = 1},
    .name = "a",
    .path = "/a",
};

static volatile size_t sink;

static void read_span(const struct initrd *initrd, struct initrd_span span)
{
    for (size_t i = 0; i < span.size; i++)
        sink += initrd_bytes(initrd, span).data[i];
}

static void use(const struct initrd *initrd, uint8_t *all)
{
    read_span(initrd, initrd->header.image_table);
    for (uint32_t i = 0; i < initrd->header.files; i++) {
        const struct initrd_file *file = &initrd->files[i];

        if (file->content.size)
            memset(all + file->content.offset, 0xff, align_up(file->content.size, INITRD_PAGE));
        read_span(initrd, file->build_id);
        read_span(initrd, file->table);
        if (file->folder != INITRD_NONE)
            sink += strlen(initrd_string(initrd, file->name)) + initrd->files[file->folder].mode;
    }
    for (const struct initrd_job *job = initrd->jobs; job < initrd->jobs + initrd->header.jobs;
         job++) {
        sink += strlen(initrd_string(initrd, job->program)) +
                strlen(initrd_string(initrd, job->cgroup));
        sink += strlen(initrd_string(initrd, job->arguments)) + initrd->files[job->folder].mode;
        read_span(initrd, job->environment);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const size_t whole = 3 * INITRD_PAGE - (size > sizeof sound ? size % INITRD_PAGE : 0);
    uint8_t *all = memcpy(calloc(1, whole), &sound, sizeof sound);
    struct initrd initrd;

    for (size_t i = 0; i < size && i < whole; i++)
        all[i] ^= data[i];
    if (!initrd_open(&initrd, (struct bytes){all, whole}))
        use(&initrd, all);
    else if (!size)
        abort();
    free(all);
    return 0;
}
