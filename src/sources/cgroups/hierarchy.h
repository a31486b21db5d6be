/* The version 2 hierarchy of cgroups, as its file system shows it. */
#pragma once

#include "util/error.h"

#include <stdint.h>

/*
 * Where all of it is mounted; the caller frees that. `root` is "" for this machine. The error is
 * ERROR_UNSUPPORTED if it is not mounted, and ERROR_FAILED if only a container's part is.
 */
char *hierarchy_find(const char *root, GError **error);

/* Visits each cgroup below the top, the shallowest first. A path begins with a slash. */
void hierarchy_walk(const char *mount, void (*visit)(void *data, uint64_t id, const char *path),
                    void *data);

/* What `by_path` has for the nearest ancestor of `path` other than the top; or NULL. */
void *hierarchy_ancestor(GHashTable *by_path, const char *path);
