/* A folder in which a runtime keeps its files. Nothing below it is trusted. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <sys/types.h>

struct store {
    int folder;  /* or -1, and then it is empty */
    uid_t owner; /* whose its files must be; or NO_OWNER for the system's */
};

/*
 * `path` is one that only the administrator can change, so links on it are followed, within `root`.
 * No link is followed below it.
 */
struct store store_open(int root, const char *path, uid_t owner);
void store_close(const struct store *store);
#define autostore __attribute__((cleanup(store_close)))

/* A regular file of a bounded size, or NULL. */
GString *store_text(const struct store *store, const char *path);
json_t *store_json(const struct store *store, const char *path);

/* A bounded number of the names in the folder itself. */
GPtrArray *store_names(const struct store *store);
