/*
 * The library's own thread. It finds a restarted agent, drains samples, notes in the journal
 * that the process is alive and copies that to its file, so that the host's threads need not. It
 * blocks every signal, and sleeps while there is nothing to do.
 */
#pragma once

#include "lib/process.h"

/* All under the lock. Starts it, if there is work for it and it is not running. */
void helper_start(struct process *process);

/*
 * A process ends with its last thread, so ours must not outlive the host's. It stays for as long
 * as some thread has a hold. `process` may be NULL.
 */
void helper_hold(void);
void helper_release(const struct process *process);

/* For the child of a fork. */
void helper_forget_holds(void);
