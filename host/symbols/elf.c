#include "host/symbols/elf.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/util/text.h"

Elf *elf_open(const char *path)
{
    struct stat status;

    /* A log can name any path, and merely opening a pipe or a device may block or act. */
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return NULL;

    const int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return NULL;
    elf_version(EV_CURRENT);

    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD))) {
        elf_end(elf);
        elf = NULL;
    }
    close(fd);
    return elf;
}

char *elf_build_id(Elf *elf)
{
    const void *id;
    const ssize_t size = dwelf_elf_gnu_build_id(elf, &id);

    return size > 0 ? text_hex((struct bytes){id, (size_t)size}) : NULL;
}

Elf_Scn *elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    GElf_Shdr unwanted;
    size_t names;

    header = header ?: &unwanted;
    if (!elf || elf_getshdrstrndx(elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            !g_strcmp0(elf_strptr(elf, names, header->sh_name), name))
            return section;
    return NULL;
}
