/* Loops of known length. They are alike, and have two names so that samples can tell them apart. */
#pragma once

#include <stdint.h>

#define MILLION UINT64_C(1000000)

/* Each executes that many instructions, an even number, and a handful to enter and leave. */
void first_loop(uint64_t instructions);
void second_loop(uint64_t instructions);
