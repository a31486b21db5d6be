#include "symbols/symbols.h"

#include "symbols/debuginfo.h"
#include "symbols/demangle.h"
#include "symbols/paths.h"
#include "util/descriptors.h"
#include "util/each.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>

struct reading {
    struct table_builder *builder;
    GArray *segments;      /* GElf_Phdr: the code of the file itself; a debug file's is left out */
    uint64_t address_mask; /* Arm marks Thumb functions in the lowest bit */
};

static void add_symbol(const struct reading *reading, const GElf_Sym *symbol, const char *name)
{
    const uint64_t address = symbol->st_value & reading->address_mask;

    for_each_item(const GElf_Phdr, segment, reading->segments)
        if (address - segment->p_vaddr < segment->p_filesz)
            table_builder_add(reading->builder, address - segment->p_vaddr + segment->p_offset,
                              symbol->st_size, name,
                              /* What follows is a version. */
                              strcspn(name, "@"), GELF_ST_BIND(symbol->st_info) == STB_LOCAL);
}

/* Returns whether the file has a table of that type. */
static bool add_symbols(const struct reading *reading, Elf *elf, GElf_Word type)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    GElf_Sym symbol;

    while ((section = elf_nextscn(elf, section)))
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            break;
    if (!section || header.sh_size > TABLE_SIZE_LIMIT)
        return false;

    Elf_Data *data = elf_getdata(section, NULL);
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        const unsigned kind = GELF_ST_TYPE(symbol.st_info);
        const char *name = (kind == STT_FUNC || kind == STT_GNU_IFUNC || kind == STT_NOTYPE) &&
                                   symbol.st_size && symbol.st_shndx != SHN_UNDEF
                               ? elf_strptr(elf, header.sh_link, symbol.st_name)
                               : NULL;

        if (name)
            add_symbol(reading, &symbol, name);
    }
    return true;
}

static bool add_symbols_of(const struct reading *reading, struct elf_file file)
{
    const bool found = add_symbols(reading, file.elf, SHT_SYMTAB);

    elf_file_close(file);
    return found;
}

static struct table *read_functions(Elf *elf, const GElf_Ehdr *header,
                                    const struct debug_places *places)
{
    g_autoptr(GArray) segments = elf_code_segments(elf);
    const struct reading reading = { table_builder_new(), segments,
                                     header->e_machine == EM_ARM ? UINT64_MAX - 1 : UINT64_MAX };

    if (!add_symbols(&reading, elf, SHT_SYMTAB) &&
        !add_symbols_of(&reading, debuginfo_find(elf, places)))
        add_symbols_of(&reading, debuginfo_embedded(elf));
    add_symbols(&reading, elf, SHT_DYNSYM);
    return table_builder_end(reading.builder);
}

struct table *symbols_read(int fd, const struct debug_places *places, const char *build_id,
                           GError **error)
{
    struct table *table = NULL;
    GElf_Ehdr header;

    elf_version(EV_CURRENT);
    /* Not mapped: the file may shrink as we read it. */
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    g_autofree char *found = debuginfo_build_id(elf);
    if (!gelf_getehdr(elf, &header))
        error_set(error, ERROR_INVALID, "%s: not an ELF file", places->path);
    else if (build_id && *build_id && g_ascii_strcasecmp(build_id, found) != 0)
        error_set(error, ERROR_INVALID, "%s: not the build that ran", places->path);
    else
        table = read_functions(elf, &header, places);
    elf_end(elf);
    return table;
}

struct table *symbols_open(const char *path, const char *build_id, GError **error)
{
    errno = 0;

    autoclose const int fd = path_read(open(path, O_PATH | O_CLOEXEC));
    if (fd < 0)
        return fail_with(NULL, error, ERROR_FAILED, "%s: %s", path,
                         errno ? g_strerror(errno) : "not a regular file");

    g_autofree char *directory = g_path_get_dirname(path);
    autoclose const int beside = open(directory, O_PATH | O_CLOEXEC);
    return symbols_read(fd, &(struct debug_places){ -1, beside, path }, build_id, error);
}

struct table *symbols_by_address(const char *path, const char *build_id)
{
    g_autoptr(GArray) segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    struct elf_file file = { .fd = path_read(open(path, O_PATH | O_CLOEXEC)) };
    struct table *table = NULL;

    elf_version(EV_CURRENT);
    file.elf = elf_begin(file.fd, ELF_C_READ, NULL);
    g_array_append_vals(segments, &(GElf_Phdr){ .p_filesz = UINT64_MAX }, 1);

    g_autofree char *found = debuginfo_build_id(file.elf);
    if (*found && g_str_equal(found, build_id)) {
        const struct reading reading = { table_builder_new(), segments, UINT64_MAX };

        add_symbols(&reading, file.elf, SHT_SYMTAB);
        table = table_builder_end(reading.builder);
    }
    elf_file_close(file);
    return table;
}

char *symbols_name(const struct table *table, uint64_t offset)
{
    const uint32_t index = table_find(table, offset);

    return index == NO_SYMBOL ? NULL : demangle(table_name(table, index));
}
