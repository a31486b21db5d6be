/* What to write in place of something that is pasted as an event, and is not one. */
#pragma once

#include "util/error.h"

/* Fails if `spec` is plainly several events, or part of a command. */
bool advice_check_form(const char *spec, GError **error);

/* For a SPEC that is no event here. Fails if it is what another tool calls something. */
bool advice_check_name(const char *spec, GError **error);
