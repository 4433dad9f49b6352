/* The "Boot information format" of the Multiboot and Multiboot2 specifications. */
#include "arch/x86/multiboot.h"

#include "arch/x86/paging.h"
#include "lib/string.h"

#define MB1_LOADER_MAGIC 0x2badb002
#define MB2_LOADER_MAGIC 0x36d76289
#define MEMORY_AVAILABLE 1
#define MEMORY_ACPI      3

enum {
    MB1_CMDLINE = 1 << 2,
    MB1_MODS = 1 << 3,
    MB1_MMAP = 1 << 6,
    MB1_LOADER_NAME = 1 << 9
};
enum {
    MB2_END,
    MB2_CMDLINE,
    MB2_MODULE = 3,
    MB2_MMAP = 6,
    MB2_ACPI_OLD = 14,
    MB2_ACPI_NEW
};

struct mb1_info {
    uint32_t flags, mem_lower, mem_upper, boot_device, cmdline, mods_count, mods_addr, syms[4];
    uint32_t mmap_length, mmap_addr, drives_length, drives_addr, config_table, boot_loader_name;
};

struct mb2_tag {
    uint32_t type, size;
    uint32_t data[];
};

struct mmap_entry {
    uint64_t base_addr, length;
    uint32_t type;
} __attribute__((packed));

static void add_memory(struct boot_info *boot, const struct mmap_entry *entry)
{
    const struct memory_range range = {entry->base_addr, entry->base_addr + entry->length};

    if (entry->type == MEMORY_AVAILABLE && boot->ram_count < COUNT_OF(boot->ram))
        boot->ram[boot->ram_count++] = range;
    if (entry->type == MEMORY_ACPI && boot->acpi_count < COUNT_OF(boot->acpi))
        boot->acpi[boot->acpi_count++] = range;
}

static void read_mb1(const struct mb1_info *info, struct boot_info *boot, const char **command_line)
{
    if (info->flags & MB1_CMDLINE)
        *command_line = virtual_of(info->cmdline);
    if (info->flags & MB1_LOADER_NAME)
        boot->path_first = memcmp(virtual_of(info->boot_loader_name), "GRUB", 4) != 0;
    if (info->flags & MB1_MODS && info->mods_count) {
        const uint32_t *module = virtual_of(info->mods_addr);

        boot->module = (struct memory_range){module[0], module[1]};
    }
    for (uint32_t at = 0; info->flags & MB1_MMAP && at < info->mmap_length;) {
        const uint32_t *size = virtual_of((uint64_t)info->mmap_addr + at);

        add_memory(boot, (const struct mmap_entry *)(size + 1));
        at += *size + 4;
    }
}

static void read_mb2(const uint8_t *info, struct boot_info *boot, const char **command_line)
{
    for (const struct mb2_tag *tag = (const void *)(info + 8); tag->type != MB2_END;
         tag = (const void *)((const uint8_t *)tag + align_up(tag->size, 8))) {
        if (tag->type == MB2_CMDLINE) {
            *command_line = (const char *)tag->data;
        } else if (tag->type == MB2_MODULE && !boot->module.end) {
            boot->module = (struct memory_range){tag->data[0], tag->data[1]};
        } else if (tag->type == MB2_MMAP) {
            for (uint32_t at = 16; at < tag->size; at += tag->data[0])
                add_memory(boot, (const void *)((const uint8_t *)tag + at));
        } else if (tag->type == MB2_ACPI_NEW || (tag->type == MB2_ACPI_OLD && !boot->rsdp[0])) {
            memcpy(boot->rsdp, tag->data, min_u64(tag->size - sizeof *tag, sizeof boot->rsdp));
        }
    }
}

const char *multiboot_read(uint32_t magic, uint32_t address, struct boot_info *boot)
{
    const char *command_line = "";

    if (magic == MB1_LOADER_MAGIC)
        read_mb1(virtual_of(address), boot, &command_line);
    else if (magic == MB2_LOADER_MAGIC)
        read_mb2(virtual_of(address), boot, &command_line);
    else
        return "the loader speaks neither Multiboot 1 nor 2";

    const size_t length = strlen(command_line);

    if (length >= sizeof boot->command_line)
        return "the kernel command line is longer than 32 KiB";
    memcpy(boot->command_line, command_line, length + 1);
    return boot->ram_count ? NULL : "the loader gave no memory map";
}
