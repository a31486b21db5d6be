/* Turns a platform's row, or the administrator's description, into events of a plan. */
#pragma once

#include "sources/bandwidth/platforms.h"

/* The PMUs whose names match a row's regular expression. The caller frees the array. */
GPtrArray *terms_boxes(const struct plan *plan, const char *expression);

/*
 * Both may leave some events behind when they fail. For a row, no error means that it does not
 * describe this machine. For settings, `line` tells where the error is.
 */
bool terms_add_platform(struct plan *plan, const struct platform *platform, GError **error);
bool terms_add_configured(struct plan *plan, const struct bandwidth_settings *settings,
                          struct resolver *resolver, unsigned *line, GError **error);
