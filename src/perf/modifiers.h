/* What may follow an event, in any of its spellings: perf's :uk and :pp, and libpfm's :c=1. */
#pragma once

#include "perf/event.h"

typedef struct modifiers {
    uint32_t wanted; /* enum exclusion: the levels and sides that are named, so counted */
    uint8_t precision;
    GString *terms; /* in sysfs's words, each after a comma */
} modifiers_t;

void modifiers_init(struct modifiers *modifiers);
void modifiers_clear(struct modifiers *modifiers);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(modifiers_t, modifiers_clear)

/* Adds those in `text`, with or without colons. On an error it adds none. */
bool modifiers_parse(struct modifiers *modifiers, const char *text, GError **error);

/* Adds those in a libpfm name that libpfm reads otherwise, or not at all. Returns the rest. */
char *modifiers_take_from_libpfm(struct modifiers *modifiers, const char *spec);

/* All but the terms. */
void modifiers_apply(const struct modifiers *modifiers, struct encoding *encoding);
