#include "symbols/outline.h"

#include "symbols/cfi.h"
#include "symbols/debuginfo.h"
#include "util/each.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#define BUILD_ID_LIMIT 127 /* hexadecimal digits */

/* The functions follow it, and then the section. */
struct header {
    uint32_t function_count, section_size;
    char build_id[BUILD_ID_LIMIT + 1];
};

struct outline {
    GBytes *bytes;
    const struct header *header;
    const struct code_extent *functions;
};

/* Compilers give a function's start as four bytes, relative to where those are. */
static bool has_usual_encoding(const Dwarf_CIE *common)
{
    return *common->augmentation == 'z' && strchr(common->augmentation, 'R') &&
           common->augmentation_data_size &&
           common->augmentation_data[common->augmentation_data_size - 1] ==
               (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

static void add_function(GArray *functions, const GArray *segments, struct code_extent function)
{
    for_each_item(const GElf_Phdr, segment, segments) {
        const uint64_t within = function.address - segment->p_vaddr;

        function.start = (uint32_t)(within + segment->p_offset);
        if (function.size && within < segment->p_filesz &&
            function.start == within + segment->p_offset)
            g_array_append_val(functions, function);
    }
}

static int compare_functions(const void *first, const void *second)
{
    const struct code_extent *left = first, *right = second;

    return (left->start > right->start) - (left->start < right->start);
}

static void list_functions(Elf *elf, Elf_Data *data, uint64_t section_address, GArray *functions)
{
    g_autoptr(GArray) segments = elf_code_segments(elf);
    g_autoptr(GHashTable) common_sizes = g_hash_table_new(NULL, NULL);
    const unsigned char *identity = (const void *)elf_getident(elf, NULL);
    Dwarf_CFI_Entry entry;

    for (Dwarf_Off at = 0, next; dwarf_next_cfi(identity, data, true, at, &next, &entry) == 0;
         at = next) {
        struct {
            int32_t start;
            uint32_t size;
        } range;

        if (dwarf_cfi_cie_p(&entry)) {
            if (has_usual_encoding(&entry.cie))
                g_hash_table_insert(common_sizes, GSIZE_TO_POINTER(at),
                                    GSIZE_TO_POINTER(next - at));
            continue;
        }

        const void *common_size =
            g_hash_table_lookup(common_sizes, GSIZE_TO_POINTER(entry.fde.CIE_pointer));
        const ptrdiff_t position = entry.fde.start - (const uint8_t *)data->d_buf;
        if (!common_size || entry.fde.end - entry.fde.start < (ptrdiff_t)sizeof(range))
            continue;
        memcpy(&range, entry.fde.start, sizeof(range));
        add_function(functions, segments,
                     (struct code_extent){
                         0, range.size, section_address + (uint64_t)(position + range.start),
                         (uint32_t)entry.fde.CIE_pointer, GPOINTER_TO_UINT(common_size),
                         (uint32_t)at, (uint32_t)(next - at) });
    }
    g_array_sort(functions, compare_functions);
}

GBytes *outline_read(int fd, const struct table *named, bool is_for_unwinding)
{
    elf_version(EV_CURRENT);

    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    g_autofree char *build_id = debuginfo_build_id(elf);
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(struct code_extent));
    GByteArray *block = g_byte_array_set_size(g_byte_array_new(), sizeof(struct header));
    struct header header = { 0 };
    GElf_Shdr section = { 0 };
    Elf_Data *data = elf_rawdata(elf_section_named(elf, ".eh_frame", &section), NULL);

    if (data && data->d_buf && data->d_size < TABLE_SIZE_LIMIT / 4)
        list_functions(elf, data, section.sh_addr, functions);
    for_each_item(const struct code_extent, function, functions) {
        if (is_for_unwinding || (named && table_find(named, function->start) == NO_SYMBOL)) {
            g_byte_array_append(block, (const void *)function, sizeof(*function));
            header.function_count++;
        }
    }
    if (is_for_unwinding && data && functions->len)
        g_byte_array_append(block, data->d_buf, header.section_size = (uint32_t)data->d_size);
    if (named && strlen(build_id) <= BUILD_ID_LIMIT)
        g_strlcpy(header.build_id, build_id, sizeof(header.build_id));
    memcpy(block->data, &header, sizeof(header));
    elf_end(elf);
    return g_byte_array_free_to_bytes(block);
}

static bool is_sound(const struct header *header, size_t size)
{
    return size >= sizeof(*header) && !header->build_id[BUILD_ID_LIMIT] &&
           !header->build_id[strspn(header->build_id, "0123456789abcdef")] &&
           size - sizeof(*header) ==
               (uint64_t)header->function_count * sizeof(struct code_extent) + header->section_size;
}

struct outline *outline_from_bytes(GBytes *bytes)
{
    size_t size = 0;
    const struct header *header = bytes ? g_bytes_get_data(bytes, &size) : NULL;

    if (!header || !is_sound(header, size)) {
        g_bytes_unref(bytes);
        return NULL;
    }

    struct outline *outline = g_new(struct outline, 1);
    *outline = (struct outline){ bytes, header, (const void *)(header + 1) };
    return outline;
}

void outline_free(struct outline *outline)
{
    if (outline)
        g_bytes_unref(outline->bytes);
    g_free(outline);
}

size_t outline_size(const struct outline *outline)
{
    return outline ? g_bytes_get_size(outline->bytes) : 0;
}

const char *outline_build_id(const struct outline *outline)
{
    return outline ? outline->header->build_id : "";
}

const struct code_extent *outline_function(const struct outline *outline, uint64_t offset)
{
    if (!outline || !outline->header->function_count)
        return NULL;

    const struct code_extent *function = outline->functions;
    for (uint32_t left = outline->header->function_count; left > 1; left -= left / 2)
        function += function[left / 2].start <= offset ? left / 2 : 0;
    return offset - function->start < function->size ? function : NULL;
}

GBytes *outline_question(const struct outline *outline, const struct code_extent *function)
{
    const uint8_t *section = (const void *)(outline->functions + outline->header->function_count);
    const struct cfi_question question = { function->size, function->common_size };

    if ((uint64_t)function->common + function->common_size > outline->header->section_size ||
        (uint64_t)function->entry + function->entry_size > outline->header->section_size ||
        sizeof(question) + function->common_size + function->entry_size > CFI_LIMIT)
        return NULL;

    GByteArray *bytes =
        g_byte_array_append(g_byte_array_new(), (const void *)&question, sizeof(question));
    g_byte_array_append(bytes, section + function->common, function->common_size);
    g_byte_array_append(bytes, section + function->entry, function->entry_size);
    return g_byte_array_free_to_bytes(bytes);
}
