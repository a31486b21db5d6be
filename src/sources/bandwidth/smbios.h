/* The memory slots in a machine's SMBIOS table. Only root can read it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct slot {
    char *label;       /* its locator and bank locator, in printable ASCII */
    bool filled;       /* with DRAM */
    uint32_t rate;     /* configured megatransfers a second on a 64-bit channel; 0 if in doubt */
    const char *doubt; /* then what SMBIOS does wrong: "gives no configured speed" */
};

struct smbios {
    char *vendor;   /* of the system, or NULL */
    GArray *slots;  /* struct slot */
    bool is_denied; /* there is a table, which this user may not read */
};

/* Neither fails: a table that is missing or damaged just has fewer slots. */
void smbios_read(struct smbios *smbios, const char *root);
void smbios_parse(struct smbios *smbios, const uint8_t *table, size_t size);
void smbios_clear(struct smbios *smbios);
