/* Whether every user could read a file for themselves. If not, no client may learn its names. */
#pragma once

#include "profiler/finder.h"

/*
 * By the file's permissions, and by those of the directories that lead to it. A container's file is
 * judged as from inside. A file that was not opened is private unless it was seen readable.
 */
bool privacy_is_public(const struct found *file, const char *path);
