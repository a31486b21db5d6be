/* Which file the code at an address came from. All under the lock. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct module {
    char *path;
    char *build_id; /* in hexadecimal; empty if it has none */
};

struct modules {
    GPtrArray *all;   /* struct module, also those that have been unloaded */
    GArray *segments; /* the code that is loaded now */
    uint64_t loads;   /* the dynamic linker's counts, when we last looked */
    uint64_t unloads;
};

void modules_init(struct modules *modules);

/* Only within loader_hold. Cheap unless something has been loaded or unloaded. */
void modules_refresh(struct modules *modules);

/*
 * The module's place in `all`, from 1, and the offset in its file. The address was sampled after
 * modules->unloads had the value `unloads`. Returns 0 for code from no file, and where another
 * module may have been at that address.
 */
unsigned modules_find(const struct modules *modules, uint64_t address, uint64_t unloads,
                      uint64_t *offset);
