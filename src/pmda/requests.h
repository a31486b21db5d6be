/* Answers pmcd's requests from the registry and the instance domains. */
#pragma once

#include "agent/agent.h"

/* Installs the callbacks and completes the handshake with pmcd. */
void requests_connect(struct agent *agent);
