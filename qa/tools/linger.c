/*
 * linger SOCKET: hands the agent loopback TCP sockets that take a minute to close, in each way that
 * its own socket allows. It prints "sent", and stays so that they go on lingering.
 */
#include "formats/control.h"
#include "util/descriptors.h"
#include "util/message.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

/* Its peer never reads, so what has been written cannot be delivered. */
static int lingering_socket(void)
{
    static const char filling[65536];
    struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    const int fd = socket(AF_INET, SOCK_STREAM, 0);

    if (bind(listener, (struct sockaddr *)&address, sizeof(address)) != 0 ||
        listen(listener, 1) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }) != 0 ||
        connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 60 }, sizeof(struct linger)) !=
            0)
        exit(EXIT_FAILURE);
    while (send(fd, filling, sizeof(filling), MSG_DONTWAIT) > 0)
        continue;
    return fd;
}

static void greet(int agent, enum greeting_kind kind, unsigned attachments)
{
    const uint32_t greeting = kind;
    int fds[2] = { -1, -1 };

    for (unsigned i = 0; i < attachments; i++)
        fds[i] = lingering_socket();
    if (!message_send(agent, &greeting, sizeof(greeting), fds, attachments))
        exit(EXIT_FAILURE);
    close_all(fds, attachments);
}

int main(int argc, char **argv)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };

    if (argc != 2)
        return EXIT_FAILURE;
    g_strlcpy(address.sun_path, argv[1], sizeof(address.sun_path));
    greet(control_connect(&address), GREETING_REGIONS, 1);
    greet(control_connect(&address), GREETING_REGIONS, 2);
    greet(control_connect(&address), GREETING_KIND_COUNT, 1);

    /* This one is never read. */
    const int agent = control_connect(&address);
    greet(agent, GREETING_PAUSE, 0);
    greet(agent, GREETING_PAUSE, 2);
    puts("sent");
    fflush(stdout);
    return pause();
}
