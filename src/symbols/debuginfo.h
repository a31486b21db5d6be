/* Finds the symbols that were stripped from an ELF file. */
#pragma once

#include "symbols/symbols.h"

#include <gelf.h>

struct elf_file {
    int fd;
    Elf *elf; /* NULL if there is no such file */
};

void elf_file_close(struct elf_file file);

/* The GElf_Phdr of each segment that holds code. */
GArray *elf_code_segments(Elf *elf);

/* NULL if there is none. */
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);

/* In hexadecimal; empty if it has none. The caller frees it. */
char *debuginfo_build_id(Elf *elf);

/* The separate debug file that belongs to `elf`. */
struct elf_file debuginfo_find(Elf *elf, const struct debug_places *places);

/* The compressed symbol table that Fedora and RHEL leave in stripped files. */
struct elf_file debuginfo_embedded(Elf *elf);
