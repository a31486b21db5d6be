/* Narrows a profile down, and names stripped functions whose symbols have turned up since. */
#pragma once

#include "cli/profile_input.h"

struct profile_selection {
    char *command; /* a glob, or NULL */
    char *cgroup;  /* a glob for a path, a title or one part of either, which takes in descendants;
                      or NULL */
    char **symbol_files; /* besides those in /usr/lib/debug; or NULL */
};

/* A new profile, in which every node has some weight at or below it. */
struct profile *profile_select(const struct profile_input *input,
                               const struct profile_selection *selection);
