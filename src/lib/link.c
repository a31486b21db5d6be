#include "lib/link.h"

#include "lib/host.h"
#include "opener/protocol.h"
#include "util/clock.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#define FIRST_DELAY (100 * MILLISECOND)
#define LONGEST_DELAY (5 * SECOND)

void link_init(struct link *link, int memory)
{
    g_autofree char *usual =
        g_build_filename(secure_getenv("PCP_RUN_DIR") ?: USUAL_RUN_DIR, SOCKET_NAME, NULL);
    const char *path = secure_getenv(SOCKET_VARIABLE) ?: usual;
    const size_t room = sizeof(link->address.sun_path);

    *link = (struct link){ { AF_UNIX }, memory, .socket = -1, .delay = FIRST_DELAY };
    if (!*path || g_str_equal(path, "none") ||
        g_strlcpy(link->address.sun_path, path, room) >= room)
        link->memory = -1;
}

static void hang_up(struct link *link)
{
    descriptor_close(link->socket);
    link->socket = -1;
    link->retry_at = clock_now() + link->delay;
    link->delay = MIN(2 * link->delay, LONGEST_DELAY);
}

/* True if the agent has taken us on. */
static bool take_verdict(struct link *link)
{
    struct verdict verdict;

    /* An agent that leaves the greeting unread causes an error, which comes before its reason. */
    getsockopt(link->socket, SOL_SOCKET, SO_ERROR, &(int){ 0 }, &(socklen_t){ sizeof(int) });
    if (!message_receive(link->socket, &verdict, sizeof(verdict), NULL, NULL))
        return false;
    verdict.refusal[sizeof(verdict.refusal) - 1] = '\0';
    link->verdict = verdict;
    return !*verdict.refusal;
}

static void listen_to_agent(struct link *link)
{
    while (link->socket >= 0 && poll(&(struct pollfd){ link->socket, POLLIN, 0 }, 1, 0) == 1) {
        if (take_verdict(link))
            link->delay = FIRST_DELAY;
        else
            hang_up(link);
    }
}

bool link_tend(struct link *link)
{
    const struct greeting greeting = { GREETING_REGIONS };

    /*
     * The host has closed our descriptors. We must not send one of its files, nor make an agent
     * that has our sums add them again.
     */
    if (!descriptor_is_ours(link->memory) ||
        (link->socket >= 0 && !descriptor_is_ours(link->socket)))
        link->memory = link->socket = -1;
    listen_to_agent(link);
    if (clock_now() < link_due(link))
        return false;

    link->socket =
        descriptor_keep(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (connect(link->socket, (struct sockaddr *)&link->address, sizeof(link->address)) == 0) {
        if (message_send(link->socket, &greeting, sizeof(greeting), &link->memory, 1))
            return true;
        /* It may have said why it hung up. */
        take_verdict(link);
    }
    hang_up(link);
    return false;
}

uint64_t link_due(const struct link *link)
{
    return link->memory >= 0 && link->socket < 0 ? link->retry_at : NEVER;
}
