/* Recognises the events that need particular company, however they were spelt. */
#pragma once

#include "events/event.h"

/* Intel's slots event, which leads a group of top-down events. */
#define SLOTS_CODE 0x0400

enum grouping grouping_of(const struct pmus *pmus, const struct encoding *encoding);
