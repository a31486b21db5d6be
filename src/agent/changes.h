/* Hears of changes to the configuration and to the machine, and of signals, with no polling. */
#pragma once

#include "agent/reconciler.h"

/* `inotify` is the opener's. A signal to end sets *is_ending. */
struct changes *changes_new(struct source_set *set, int inotify, struct reconciler *reconciler,
                            bool *is_ending);
void changes_free(struct changes *changes);
