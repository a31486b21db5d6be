#include "symbols/lines.h"

#include "symbols/debuginfo.h"
#include "symbols/paths.h"
#include "util/descriptors.h"

#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>

struct lines {
    struct elf_file file;
    struct elf_file debug; /* if the file itself is stripped */
    Dwarf *dwarf;
};

struct lines *lines_open(const char *path)
{
    struct lines *lines = g_new0(struct lines, 1);

    elf_version(EV_CURRENT);
    lines->debug.fd = -1;
    lines->file.fd = path_read(open(path, O_PATH | O_CLOEXEC));
    lines->file.elf = elf_begin(lines->file.fd, ELF_C_READ, NULL);
    if (lines->file.elf)
        lines->dwarf = dwarf_begin_elf(lines->file.elf, DWARF_C_READ, NULL);
    if (lines->file.elf && !lines->dwarf) {
        g_autofree char *directory = g_path_get_dirname(path);
        autoclose const int beside = open(directory, O_PATH | O_CLOEXEC);

        lines->debug = debuginfo_find(lines->file.elf, &(struct debug_places){ -1, beside, path });
    }
    if (lines->debug.elf)
        lines->dwarf = dwarf_begin_elf(lines->debug.elf, DWARF_C_READ, NULL);
    if (!lines->dwarf)
        g_clear_pointer(&lines, lines_free);
    return lines;
}

void lines_free(struct lines *lines)
{
    dwarf_end(lines->dwarf);
    elf_file_close(lines->debug);
    elf_file_close(lines->file);
    g_free(lines);
}

static bool find_address(Elf *elf, uint64_t offset, Dwarf_Addr *address)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        *address = offset - segment.p_offset + segment.p_vaddr;
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
            return true;
    }
    return false;
}

/* Clang leaves out the index of addresses. */
static bool find_unit(Dwarf *dwarf, Dwarf_Addr address, Dwarf_Die *unit)
{
    if (dwarf_addrdie(dwarf, address, unit))
        return true;
    for (Dwarf_CU *each = NULL; dwarf_get_units(dwarf, each, &each, NULL, NULL, unit, NULL) == 0;)
        if (dwarf_haspc(unit, address) > 0)
            return true;
    return false;
}

char *lines_find(const struct lines *lines, uint64_t offset)
{
    Dwarf_Addr address = 0;
    Dwarf_Die unit;
    int number = 0;

    if (!find_address(lines->file.elf, offset, &address) ||
        !find_unit(lines->dwarf, address, &unit))
        return NULL;

    Dwarf_Line *line = dwarf_getsrc_die(&unit, address);
    const char *source = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
    return source && dwarf_lineno(line, &number) == 0 && number > 0
               ? g_strdup_printf("%s:%d", source, number)
               : NULL;
}
