/* PCP's agent interface, the same on PCP 6 and 7. */
#pragma once

#include <pcp/pmapi.h>
#include <pcp/pmda.h>

#ifndef pmdaResult
#define pmdaResult pmResult
#endif
