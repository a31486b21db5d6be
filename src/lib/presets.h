/* The analysis presets that one thread can count, from the same recipes as the agent's. */
#pragma once

#include "lib/setup.h"

/*
 * If `word` names a preset, adds its events and recipes to the setup, or says in the remarks why it
 * cannot, and returns true. Under the lock, which it may lend meanwhile.
 */
bool presets_add(struct setup *setup, const char *word);
