#include "pmda/address.h"

#include "formats/control.h"

#include <errno.h>
#include <pcp/pmapi.h>
#include <sys/socket.h>

bool control_address(struct sockaddr_un *address, GError **error)
{
    g_autofree char *usual = g_build_filename(pmGetConfig("PCP_RUN_DIR"), SOCKET_NAME, NULL);
    const char *path = g_getenv(SOCKET_VARIABLE) ?: usual;

    *address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    return g_strlcpy(address->sun_path, path, sizeof(address->sun_path)) <
               sizeof(address->sun_path) ||
           fail(error, ERROR_INVALID, "%s is too long for a socket's name", path);
}

int control_connect(const struct sockaddr_un *address)
{
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0 || connect(fd, (const struct sockaddr *)address, sizeof(*address)) == 0)
        return fd;

    const int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}
