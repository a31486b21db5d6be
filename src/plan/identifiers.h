/*
 * The numbers that archives know NAMEs and instances by, kept across edits and restarts. A number
 * comes from a hash of its name, so that machines agree on it; the file settles collisions, and
 * remembers each NAME's units.
 */
#pragma once

#include "plan/plan.h"

#define IDENTIFIER_BITS 18
#define NAME_LIMIT 63
#define REMEMBERED_LIMIT 16384 /* NAMEs, over the life of an installation */

struct identity {
    unsigned id;
    bool has_shape; /* only then does it have metrics, and only then is it saved */
    struct shape shape;
    char name[];
};

struct identifiers;

/* Whether `name` can be an event's NAME. */
bool identifiers_check_name(const char *name, GError **error);

/* The caller frees it. */
char *identifiers_path(const char *pcp_var_dir);

/* Never NULL. A file that cannot be understood is reported, and never overwritten. */
struct identifiers *identifiers_load(const char *pcp_var_dir);
void identifiers_free(struct identifiers *identifiers);

/* Gives each of the plan's NAMEs an identity, and rejects those that would change theirs. */
void identifiers_admit(struct identifiers *identifiers, struct plan *plan);

/* Every struct identity, built-in ones first. They last until the next change. */
const GPtrArray *identifiers_events(const struct identifiers *identifiers);

/* What its metrics' summaries begin with. The text lasts as long as the process. */
const char *identity_summary(const struct identity *identity);

/* The number of the uncore unit or memory channel that is called `name`. */
unsigned identifiers_instance(struct identifiers *identifiers, const char *name);

/* Counts the times that an edit of the file has replaced what was known. */
unsigned identifiers_edition(const struct identifiers *identifiers);

/*
 * Three steps, of which only the second touches the disk, and may be left to another thread. If
 * someone has edited or removed the file, the last takes that up and returns true: admit the plan
 * again. Otherwise the file is replaced in one step, if there is anything new.
 */
struct identifiers_sync *identifiers_sync_begin(struct identifiers *identifiers);
void identifiers_sync_run(struct identifiers_sync *sync);
bool identifiers_sync_end(struct identifiers *identifiers, struct identifiers_sync *sync);

/* Whether reading or saving has failed for a cause that may go with no change to the file. */
bool identifiers_should_retry(const struct identifiers *identifiers);

/* Why the file could not be read or written, or NULL. */
const char *identifiers_problem(const struct identifiers *identifiers);
