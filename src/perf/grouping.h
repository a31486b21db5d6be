/* Recognises the events that need particular company, however they were spelt. */
#pragma once

#include "perf/event.h"

enum grouping grouping_of(const struct pmus *pmus, const struct encoding *encoding);

/*
 * The slots event that must lead a GROUPING_TOPDOWN member. The hardware counts a whole group at
 * its leader's privilege levels, so members that differ in those cannot share one.
 */
struct encoding grouping_leader_of(const struct encoding *member);
