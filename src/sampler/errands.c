#include "sampler/errands.h"

#include "opener/protocol.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE (2 * LOAD_PATIENCE)
#define MEANWHILE_MILLISECONDS 5

static bool has_reply(const struct errands *errands, int milliseconds)
{
    return poll(&(struct pollfd){ errands->socket, POLLIN, 0 }, 1, milliseconds) == 1;
}

static struct errand_result receive(const struct errands *errands)
{
    struct errand_result result = { 0 };
    int fds[GROUP_LIMIT];

    if (!message_receive(errands->socket, &result.reply, sizeof(result.reply), fds, &result.count))
        result.reply.error = EPIPE;
    result.count = MIN(result.count, SAMPLING_DESCRIPTORS);
    memcpy(result.fds, fds, result.count * sizeof(int));
    return result;
}

void errand_result_close(struct errand_result result)
{
    while (result.count)
        close(result.fds[--result.count]);
}

struct errand_result errands_run(struct errands *errands, const struct errand *errand)
{
    const uint64_t deadline = clock_now() + PATIENCE;

    if (errands->overdue && has_reply(errands, 0)) {
        errand_result_close(receive(errands));
        errands->overdue = false;
    }
    if (!errands->overdue)
        message_send(errands->socket, errand, sizeof(*errand), NULL, 0);
    while (!errands->overdue) {
        const uint64_t now = clock_now();

        if (now - errands->called_at >= MEANWHILE_MILLISECONDS * MILLISECOND) {
            errands->meanwhile(errands->data);
            errands->called_at = now;
        }
        if (has_reply(errands, MEANWHILE_MILLISECONDS))
            return receive(errands);
        errands->overdue = now > deadline;
    }
    return (struct errand_result){ .reply.error = ETIMEDOUT };
}

GBytes *errands_fetch(struct errands *errands, const struct errand *errand,
                      struct errand_reply *reply)
{
    const struct errand_result result = errands_run(errands, errand);
    g_autoptr(GMappedFile) file =
        result.count ? g_mapped_file_new_from_fd(result.fds[0], FALSE, NULL) : NULL;

    errand_result_close(result);
    *reply = result.reply;
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

bool stamp_equal(const struct stamp *left, const struct stamp *right)
{
    return memcmp(left, right, sizeof(*left)) == 0;
}
