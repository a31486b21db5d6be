/* Every source, by number. Both lists end with NULL. */
#pragma once

#include "pmda/source_set.h"

extern const struct source *const sources[SOURCE_LIMIT];

const struct part_type *const *source_part_types(void);
