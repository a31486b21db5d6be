/*
 * The fake host's state. Tests write it as a script of timed changes in $FAKE_HOST/script (see
 * host.bash), which is played up to the present for each request.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The caller unrefs the result. */
GHashTable *script_play(void);

/* "" and 0 for a setting that was never made. */
const char *script_text(GHashTable *state, const char *name);
uint64_t script_number(GHashTable *state, const char *name);

bool script_says(GHashTable *state, const char *name, const char *text);

/* Adds a line to $FAKE_HOST/requests. */
void script_log(const char *request);
