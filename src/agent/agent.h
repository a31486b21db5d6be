/* The serving process. */
#pragma once

#include "agent/opener.h"
#include "pmda/pcp.h"

/* Serves pmcd until it goes, a signal ends us or the opener dies. Returns the exit status. */
int agent_run(pmdaInterface *pmda, struct opener *opener, size_t descriptor_limit);
