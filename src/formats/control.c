#include "formats/control.h"

#include "util/descriptors.h"
#include "util/message.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

bool control_address(const char *run_dir, struct sockaddr_un *address, GError **error)
{
    g_autofree char *usual = g_build_filename(run_dir, "hwperf.socket", NULL);
    const char *path = secure_getenv("HWPERF_SOCKET") ?: usual;

    *address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    return g_strlcpy(address->sun_path, path, sizeof(address->sun_path)) <
               sizeof(address->sun_path) ||
           fail(error, ERROR_INVALID, "%s is too long for a socket's name", path);
}

static int connect_or_close(int fd, const struct sockaddr_un *address)
{

    if (fd >= 0 && connect(fd, (const struct sockaddr *)address, sizeof(*address)) == 0)
        return fd;

    const int cause = errno;
    close_any(fd);
    return -cause;
}

int control_connect(const struct sockaddr_un *address)
{
    return connect_or_close(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                            address);
}

int control_connect_patiently(const struct sockaddr_un *address, unsigned seconds)
{
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    if (fd >= 0)
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ seconds },
                   sizeof(struct timeval));
    return connect_or_close(fd, address);
}

bool control_take_verdict(int socket, struct verdict *verdict)
{
    struct verdict received;

    /* An agent that leaves the greeting unread causes an error, which comes before its reason. */
    getsockopt(socket, SOL_SOCKET, SO_ERROR, &(int){ 0 }, &(socklen_t){ sizeof(int) });
    if (!message_receive(socket, &received, sizeof(received), NULL, NULL))
        return false;
    g_snprintf(verdict->refusal, sizeof(verdict->refusal), "%.*s",
               (int)sizeof(received.refusal) - 1, received.refusal);
    return true;
}
