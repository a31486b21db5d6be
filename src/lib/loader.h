/*
 * The dynamic linker's lock. A host may call the library while it holds that, from a callback of
 * dl_iterate_phdr, so it must always be taken before ours.
 */
#pragma once

/* Under our lock, which it lends until it has the other. `work` may then call dl_iterate_phdr. */
void loader_hold(void (*work)(void *data), void *data);

/* Around fork, outside our lock: a child would inherit the linker's lock from a thread it lacks. */
void loader_before_fork(void);
void loader_in_parent(void);
void loader_in_child(void);
