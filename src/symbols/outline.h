/*
 * An ELF file's functions as its .eh_frame has them, which stripping leaves in place. It is one
 * block of memory, by file offset, that is safe to take from another process.
 */
#pragma once

#include "symbols/table.h"

struct code_extent {
    uint32_t start, size;
    uint64_t address;                                /* as in symbols and debug information */
    uint32_t common, common_size, entry, entry_size; /* its CIE and its FDE in the section */
};

struct outline;

/*
 * The block for the file that `fd` is open on. Without `named`, it has no build ID. Unless it is
 * for unwinding, it has only the functions that are not in `named`.
 */
GBytes *outline_read(int fd, const struct table *named, bool is_for_unwinding);

/* Takes over `bytes`, which may be NULL or hostile but must not change. NULL if they are not one.
 */
struct outline *outline_from_bytes(GBytes *bytes);
void outline_free(struct outline *outline);

/* These take NULL for an empty outline. The build ID is hexadecimal digits, or empty. */
size_t outline_size(const struct outline *outline);
const char *outline_build_id(const struct outline *outline);
const struct code_extent *outline_function(const struct outline *outline, uint64_t offset);

/* What cfi_decode needs for one of its functions; or NULL. */
GBytes *outline_question(const struct outline *outline, const struct code_extent *function);
