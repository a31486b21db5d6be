#include "symbols/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

#define PLT_OPERATIONS 9
#define SECTION_NAMES "\0.eh_frame"

/* With DWARF's numbers for the registers. */
#ifdef __aarch64__
enum { MACHINE = EM_AARCH64, STACK_POINTER = 31, FRAME_POINTER = 29 };
#else
enum { MACHINE = EM_X86_64, STACK_POINTER = 7, FRAME_POINTER = 6 };
#endif

/* libdw decodes only what is in an ELF file. The entries follow this. */
struct image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    char names[16];
};

struct entry_head {
    uint32_t length;
    uint32_t common; /* how far back from here its CIE is */
    int32_t start;   /* of its function, from here */
};

struct place {
    enum anchor anchor;
    int64_t offset;
};

static struct place place_by_register(const Dwarf_Op *operation)
{
    const bool is_numbered = operation->atom == DW_OP_bregx;
    const int64_t number = is_numbered ? (int64_t)operation->number : operation->atom - DW_OP_breg0;

    return (struct place){ number == STACK_POINTER   ? ANCHOR_STACK_POINTER
                           : number == FRAME_POINTER ? ANCHOR_FRAME_POINTER
                                                     : ANCHOR_UNSUPPORTED,
                           (int64_t)(is_numbered ? operation->number2 : operation->number) };
}

/* Of DWARF's expressions, it knows those of realigned stacks, signal frames and PLTs. */
static void read_cfa(Dwarf_Frame *frame, struct frame_rule *rule)
{
    Dwarf_Op *steps = NULL;
    size_t count = 0, used = 1;

    rule->cfa_anchor = ANCHOR_UNSUPPORTED;
    if (dwarf_frame_cfa(frame, &steps, &count) != 0 || !count)
        return;

    struct place place = place_by_register(steps);
    if (count == PLT_OPERATIONS && place.anchor == ANCHOR_STACK_POINTER &&
        steps[4].atom == DW_OP_lit11) {
        place.anchor = ANCHOR_PLT;
        used = count;
    }
    if (used < count && steps[used].atom == DW_OP_deref) {
        rule->is_indirect = true;
        if (++used < count && steps[used].atom == DW_OP_plus_uconst &&
            steps[used].number <= INT16_MAX)
            rule->cfa_addend = (int16_t)steps[used++].number;
    }
    rule->cfa_offset = (int32_t)place.offset;
    if (used == count && rule->cfa_offset == place.offset)
        rule->cfa_anchor = place.anchor & 0xf;
}

static struct place place_saved(Dwarf_Frame *frame, int number)
{
    struct place place = { ANCHOR_UNSUPPORTED };
    Dwarf_Op room[3], *steps = NULL;
    size_t count = 0;

    if (dwarf_frame_register(frame, number, room, &steps, &count) != 0)
        return place;
    if (!count)
        return (struct place){ steps ? ANCHOR_UNDEFINED : ANCHOR_SAME };

    /* libdw begins each place with the CFA, whether or not the rest uses it. */
    if (steps[0].atom != DW_OP_call_frame_cfa || count > 2)
        return place;
    if (count == 1 || steps[1].atom == DW_OP_plus_uconst)
        place = (struct place){ ANCHOR_CFA, count == 1 ? 0 : (int64_t)steps[1].number };
    else
        place = place_by_register(&steps[1]);
    return place.offset == (int16_t)place.offset ? place : (struct place){ ANCHOR_UNSUPPORTED };
}

/* Fills in a zeroed rule, and returns the address up to which it holds; or 0. */
static uint64_t read_rule(Dwarf_CFI *cfi, uint64_t address, struct frame_rule *rule)
{
    Dwarf_Frame *frame = NULL;
    Dwarf_Addr end = 0;
    bool is_signal = false;

    if (dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return 0;

    const struct place back = place_saved(frame, dwarf_frame_info(frame, NULL, &end, &is_signal));
    const struct place outer = place_saved(frame, FRAME_POINTER);
    read_cfa(frame, rule);
    rule->return_anchor = back.anchor & 0xf;
    rule->return_offset = (int16_t)back.offset;
    rule->frame_anchor = outer.anchor & 0xf;
    rule->frame_offset = (int16_t)outer.offset;
    rule->is_signal = is_signal;
    free(frame);
    return end;
}

static struct image *image_around(const struct cfi_question *question, size_t size)
{
    struct image *image = g_malloc(sizeof(*image) + size);
    char *entry = (char *)(image + 1) + question->common_size;
    struct entry_head head;

    *image = (struct image){
        .header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                                 EV_CURRENT },
                    .e_type = ET_DYN,
                    .e_machine = MACHINE,
                    .e_version = EV_CURRENT,
                    .e_shoff = offsetof(struct image, sections),
                    .e_ehsize = sizeof(Elf64_Ehdr),
                    .e_shentsize = sizeof(Elf64_Shdr),
                    .e_shnum = 3,
                    .e_shstrndx = 2 },
        .sections[1] = { 1, SHT_PROGBITS, .sh_offset = sizeof(*image), .sh_size = size },
        .sections[2] = { 0, SHT_STRTAB, .sh_offset = offsetof(struct image, names),
                         .sh_size = sizeof(SECTION_NAMES) },
        .names = SECTION_NAMES,
    };
    memcpy(image + 1, question + 1, size);

    /* The entry has moved next to its CIE, and its function is put at address 0. */
    memcpy(&head, entry, sizeof(head));
    head.common = question->common_size + (uint32_t)offsetof(struct entry_head, common);
    head.start = -(int32_t)(question->common_size + offsetof(struct entry_head, start));
    memcpy(entry, &head, sizeof(head));
    return image;
}

void cfi_decode(const void *bytes, size_t size, GArray *rules)
{
    const struct cfi_question *question = bytes;

    if (size > CFI_LIMIT || size < sizeof(*question) + sizeof(struct entry_head) ||
        question->common_size > size - sizeof(*question) - sizeof(struct entry_head))
        return;
    elf_version(EV_CURRENT);

    g_autofree struct image *image = image_around(question, size - sizeof(*question));
    Elf *elf = elf_memory((char *)image, sizeof(*image) + size - sizeof(*question));
    Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
    for (uint64_t at = 0; cfi && at < question->function_size;) {
        struct frame_rule rule = { .start = (uint32_t)at };
        const bool is_last = rules->len + 1 == CFI_LIMIT / sizeof(rule);
        const uint64_t end = is_last ? 0 : read_rule(cfi, at, &rule);

        g_array_append_val(rules, rule);
        at = end > at ? end : UINT64_MAX;
    }
    dwarf_cfi_end(cfi);
    elf_end(elf);
}

const struct frame_rule *cfi_rule_at(GBytes *rules, uint64_t offset)
{
    size_t size = 0;
    const struct frame_rule *rule = g_bytes_get_data(rules, &size);

    for (size_t left = size / sizeof(*rule); left > 1; left -= left / 2)
        rule += rule[left / 2].start <= offset ? left / 2 : 0;
    return size >= sizeof(*rule) ? rule : NULL;
}
