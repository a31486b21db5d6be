/*
 * hwperf-decoder: runs libdw on other users' unwind tables, one function at a time as samples need
 * them. It has no privilege, may crash or hang, and never sees a stack.
 */
#pragma once

#include "profiler/broker.h"

/* A child_main, for the broker to start. */
void decoder_serve(int socket, void *unused);

/*
 * In the profiler: the rules that cfi_decode gives, or NULL. *is_to_blame says whether a fresh
 * decoder got the question and failed on it. *socket leads to the decoder, and is -1 without one.
 */
GBytes *decoder_ask(struct broker *broker, int *socket, GBytes *question, bool *is_to_blame);
