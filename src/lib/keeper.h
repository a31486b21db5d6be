/*
 * A sleeping shell that makes the last copy of a journal, when this process is killed or calls
 * _exit or exec. It is not the host's child, and shares none of its memory but the journal. Under
 * the lock.
 */
#pragma once

/*
 * Arranges for all of `memory` to be written at the offset of `file`. Returns a descriptor whose
 * closing sets that off, or -1 if this process may have no keeper. Without sh and cat, it sets off
 * nothing.
 */
int keeper_start(int memory, int file);

/* Ends it with nothing written, and closes `lifeline`, which may be -1. */
void keeper_dismiss(int lifeline);
