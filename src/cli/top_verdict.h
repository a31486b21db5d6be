#pragma once

#include "cli/top_machine.h"

/* A sentence on what limits the machine, or NULL if the figures support none. The caller frees it.
 */
char *verdict_on(const struct machine *machine);
