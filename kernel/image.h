/* What linker.ld says about the image. */
#pragma once

#include "lib/base.h"

extern const uint8_t __text_start[], __text_end[], __build_id_note[], __build_id_end[];

static inline uint64_t image_text_start(void)
{
    return (uint64_t)__text_start;
}

static inline uint64_t image_text_size(void)
{
    return (uint64_t)(__text_end - __text_start);
}

/* In the ELF file. */
static inline uint64_t image_text_offset(void)
{
    extern const uint8_t __text_offset[];

    return (uint64_t)__text_offset;
}

static inline struct bytes image_build_id(void)
{
    const size_t header = 16, size = (size_t)(__build_id_end - __build_id_note); /* with "GNU" */

    return size > header ? (struct bytes){__build_id_note + header, size - header}
                         : (struct bytes){0};
}
