#include "host/symbols/plt.h"

#include <string.h>

#include "host/symbols/decode.h"
#include "host/symbols/symtab.h"

#define SHORT_STUB_SIZE 8

const char *const plt_sections[PLT_SECTIONS] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

/* The GOT slot through which the stub at `address` jumps, or 0 if no stub begins there. */
static uint64_t stub_slot(struct binary *b, uint64_t address)
{
    struct instruction i;
    ZyanU64 slot;

    if (!decode_at(b, address, &i) ||
        (is_landing_pad(&i) && !decode_at(b, instruction_end(&i), &i)) ||
        i.info.mnemonic != ZYDIS_MNEMONIC_JMP || i.operands[0].type != ZYDIS_OPERAND_TYPE_MEMORY ||
        ZYAN_FAILED(ZydisCalcAbsoluteAddress(&i.info, i.operands, i.address, &slot)))
        return 0;
    return slot;
}

static const char *relocation_target(struct binary *b, const GElf_Shdr *table, const GElf_Rela *r)
{
    Elf_Scn *symbols = elf_getscn(b->elf, table->sh_link);
    GElf_Shdr header;
    GElf_Sym entry;

    if (GELF_R_TYPE(r->r_info) == R_X86_64_IRELATIVE) {
        const struct symbol *resolver = range_at(b->symbols, (uint64_t)r->r_addend);

        return resolver ? resolver->name : NULL;
    }
    if (!GELF_R_SYM(r->r_info) || !gelf_getshdr(symbols, &header) ||
        !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(r->r_info), &entry))
        return NULL;
    return elf_strptr(b->elf, header.sh_link, entry.st_name);
}

/* `stubs` maps GOT slots to the struct symbol of their stubs. */
static void name_stubs(struct binary *b, GHashTable *stubs)
{
    GElf_Shdr header;
    GElf_Rela r;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(b->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;

        Elf_Data *data = elf_getdata(section, NULL);

        for (int i = 0; gelf_getrela(data, i, &r); i++) {
            struct symbol *stub = g_hash_table_lookup(stubs, GSIZE_TO_POINTER(r.r_offset));
            const char *target = stub ? relocation_target(b, &header, &r) : NULL;

            if (target) {
                stub->name = g_strdup_printf("%.*s@plt", (int)strcspn(target, "@"), target);
                g_ptr_array_add(b->made_names, (char *)stub->name);
            }
        }
    }
}

static void find_stubs(struct binary *b, const GElf_Shdr *section, GHashTable *stubs)
{
    const uint64_t size = min_u64(section->sh_size, binary_code(b, section->sh_addr).size);
    const bool short_stubs =
        size <= SHORT_STUB_SIZE ||
        (stub_slot(b, section->sh_addr) && stub_slot(b, section->sh_addr + SHORT_STUB_SIZE));
    const uint64_t step = short_stubs ? SHORT_STUB_SIZE : PLT_ENTRY_SIZE;

    for (uint64_t at = 0; at < size; at += step) {
        const struct symbol stub = {.start = section->sh_addr + at, .size = step, .sized = true};
        const uint64_t slot = stub_slot(b, stub.start);

        if (slot)
            g_hash_table_insert(stubs, GSIZE_TO_POINTER(slot), g_memdup2(&stub, sizeof stub));
    }
}

void plt_add_symbols(struct binary *b)
{
    g_autoptr(GHashTable) stubs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    GHashTableIter each;
    GElf_Shdr section;
    void *stub;

    b->made_names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < PLT_SECTIONS; i++)
        if (elf_section(b->elf, plt_sections[i], &section))
            find_stubs(b, &section, stubs);
    name_stubs(b, stubs);
    for (g_hash_table_iter_init(&each, stubs); g_hash_table_iter_next(&each, NULL, &stub);)
        if (((struct symbol *)stub)->name)
            g_array_append_vals(b->symbols, stub, 1);
}
