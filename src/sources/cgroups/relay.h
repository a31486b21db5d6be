/* Keeps an accountant running for the plan in force, and changes over to the next with no gap. */
#pragma once

#include "pmda/source.h"
#include "sources/cgroups/tree.h"

struct relay;

/* The tree must outlive it. */
struct relay *relay_new(struct source_context *context, struct tree *tree);
void relay_free(struct relay *relay);

/* As in struct source. */
void relay_replan(struct relay *relay);
void relay_take_helper(struct relay *relay, int socket, const GError *error);
void relay_regrouped(struct relay *relay);
void relay_pause(struct relay *relay);
bool relay_is_pausing(const struct relay *relay);
enum source_state relay_state(struct relay *relay, GString *reason);

/*
 * Brings the tree up to date, and waits no longer than the context's deadline. False if it is not:
 * then there is no value.
 */
bool relay_refresh(struct relay *relay, bool idle_too);

/* How many workloads have no instance because of the limit. */
unsigned relay_folded(const struct relay *relay);
