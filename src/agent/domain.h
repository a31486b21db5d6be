/* The agent's domain number. PCP's install script reads this file. */
#pragma once

#define HWPERF 397
