/* The opener process: the only part of the agent that stays root. */
#pragma once

#include "plan/part.h"

struct opener_files {
    const char *config;
    const char *identifiers; /* only watched */
};

/*
 * Answers requests on `socket` until the peer goes or breaks the protocol. Before each reading of
 * the configuration it points `inotify` at wherever a change to the files would show.
 */
void opener_serve(int socket, const struct part_type *const *types,
                  const struct opener_files *files, int inotify);
