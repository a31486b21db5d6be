/* Hears of changes to the configuration and to the machine, and of signals, with no polling. */
#pragma once

#include "agent/agent.h"

struct changes *changes_new(struct agent *agent);
void changes_free(struct changes *changes);
