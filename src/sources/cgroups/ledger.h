/*
 * Turns one accountant's rows into the tree's totals. Each cgroup's own counts are corrected by its
 * own clocks, and only then added up, so that a parent is exactly the sum of its parts.
 */
#pragma once

#include "sources/cgroups/accounts.h"
#include "sources/cgroups/protocol.h"

struct ledger;

/* The accounts and the tree must outlive it. */
struct ledger *ledger_new(const struct accounts *accounts, struct tree *tree,
                          const struct places *places);
void ledger_free(struct ledger *ledger);

/* Takes in an entry about a cgroup. It ignores one that makes no sense. */
void ledger_enter(struct ledger *ledger, const struct journal_entry *entry);

/* Starts the quantities that the accounts have begun to feed. Call it before any row is entered. */
void ledger_feed(struct ledger *ledger);

/*
 * After a report: finds which quantities have a value, and restarts those that have had a gap. It
 * reads only those counters that cannot be judged otherwise.
 */
void ledger_review(struct ledger *ledger);
