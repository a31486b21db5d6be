#include "cli/request.h"

#include "util/deadline.h"
#include "util/message.h"

#include <errno.h>
#include <pcp/pmapi.h>
#include <unistd.h>

#define PATIENCE (10 * SECOND)

bool request_find_agent(struct request *request, GError **error)
{
    return control_address(pmGetConfig("PCP_RUN_DIR"), &request->address, error);
}

int request_send(const struct request *request, GError **error)
{
    const struct sockaddr_un *address = &request->address;
    const int agent = control_connect_patiently(address, PATIENCE / SECOND);
    struct verdict verdict = { "" };

    if (agent < 0)
        return fail_with(-1, error,
                         agent == -ENOENT || agent == -ECONNREFUSED ? ERROR_UNSUPPORTED
                                                                    : ERROR_FAILED,
                         "no agent on %s (%s)", address->sun_path, g_strerror(-agent));

    message_send(agent, &request->greeting, sizeof(request->greeting), NULL, 0);

    const bool answered =
        readable_by(agent, clock_now() + PATIENCE) && control_take_verdict(agent, &verdict);
    if (answered && !*verdict.refusal)
        return agent;
    error_set(error, answered ? ERROR_INVALID : ERROR_FAILED, "%s",
              answered ? verdict.refusal : "the agent does not answer");
    close(agent);
    return -1;
}

int request_borrow(const char *presets, GError **error)
{
    struct request request = { .greeting = { GREETING_BORROW } };

    g_strlcpy(request.greeting.name, presets, sizeof(request.greeting.name));
    return request_find_agent(&request, error) ? request_send(&request, error) : -1;
}
