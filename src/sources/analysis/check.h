#pragma once

#include "sources/analysis/figures.h"

/* Gives the preset's state, and what it costs here, or would cost beside what is counted now. */
void analysis_check(const struct figures *figures, struct checkup *checkup);
