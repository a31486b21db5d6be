/* The opener process: the only part of the agent that stays root. */
#pragma once

#include "plan/part.h"

/*
 * Answers requests on `socket` until the peer goes or breaks the protocol. Before each reading of
 * the configuration it points `inotify` at the directories where a change to it would show.
 */
void opener_serve(int socket, const struct part_type *const *types, const char *config_path,
                  int inotify);
