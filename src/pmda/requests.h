/* Answers pmcd's requests from the registry and the instance domains. */
#pragma once

#include "pmda/source_set.h"

/* Installs the callbacks and completes the handshake with pmcd. */
void requests_connect(pmdaInterface *pmda, struct source_set *set);

/* Answers one request. False if pmcd has gone. */
bool requests_answer(pmdaInterface *pmda);
