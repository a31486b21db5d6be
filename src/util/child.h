/* An unprivileged child process, for work that may hang or crash. */
#pragma once

#include "util/error.h"

#include <sys/types.h>

#define NOBODY 65534 /* the user and group that children of root become */

struct child {
    pid_t pid;  /* 0 if there is none */
    int socket; /* SOCK_SEQPACKET, blocking; it hangs up when the child ends */
};

/* `socket` is the other end of child.socket. The child ends when this returns. */
typedef void child_main(int socket, void *data);

/*
 * Forks, and calls `run` in a process that `ps` shows as `name` (at most 15 bytes). That process
 *  - holds no descriptor but its socket and standard error; input and output are /dev/null;
 *  - has no capabilities and cannot gain any, and is `nobody` if the caller is root;
 *  - leaves no core file, and cannot be traced by other processes of its user;
 *  - is killed when the calling thread ends;
 *  - blocks no signal, ignores SIGHUP and SIGPIPE, and keeps the caller's other handlers.
 * If any of that cannot be arranged, it says why on standard error and ends without calling `run`.
 */
bool child_start(struct child *child, const char *name, child_main *run, void *data,
                 GError **error);

/* Kills the child, if there is one, without waiting. child_stop must still follow. */
void child_kill(const struct child *child);

/*
 * Kills the child, if there is one, waits for it and closes the socket. Returns its wait status.
 * A process that is stuck in the kernel dies late, so a caller that must not block uses child_kill
 * and calls this once the socket has hung up.
 */
int child_stop(struct child *child);
