#include "profiler/broker.h"

#include "util/deadline.h"
#include "util/descriptors.h"
#include "util/message.h"

#include <errno.h>
#include <string.h>

#define PATIENCE (2 * LOAD_PATIENCE)
#define MEANWHILE (5 * MILLISECOND)

static struct broker_result receive(const struct broker *broker)
{
    struct broker_result result = { 0 };
    int fds[MESSAGE_FD_LIMIT];

    if (!message_receive(broker->socket, &result.reply, sizeof(result.reply), fds, &result.count))
        result.reply.error = EPIPE;
    result.count = MIN(result.count, SAMPLING_DESCRIPTORS);
    memcpy(result.fds, fds, result.count * sizeof(int));
    return result;
}

void broker_result_close(struct broker_result result)
{
    close_all(result.fds, result.count);
}

bool broker_await(struct broker *broker, int socket, uint64_t deadline)
{
    for (;;) {
        const uint64_t now = clock_now();

        if (now - broker->called_at >= MEANWHILE) {
            broker->meanwhile(broker->data);
            broker->called_at = now;
        }
        if (readable_by(socket, clock_now() + MEANWHILE))
            return true;
        if (now > deadline)
            return false;
    }
}

struct broker_result broker_call(struct broker *broker, const struct broker_request *request)
{
    const uint64_t deadline = clock_now() + PATIENCE;

    if (broker->overdue && readable_by(broker->socket, 0)) {
        broker_result_close(receive(broker));
        broker->overdue = false;
    }
    if (!broker->overdue) {
        message_send(broker->socket, request, sizeof(*request), NULL, 0);
        if (broker_await(broker, broker->socket, deadline))
            return receive(broker);
        broker->overdue = true;
    }
    return (struct broker_result){ .reply.error = ETIMEDOUT };
}

GBytes *broker_result_bytes(const struct broker_result *result, unsigned index)
{
    g_autoptr(GMappedFile) file =
        index < result->count ? g_mapped_file_new_from_fd(result->fds[index], FALSE, NULL) : NULL;

    return file ? g_mapped_file_get_bytes(file) : NULL;
}

GBytes *broker_fetch(struct broker *broker, const struct broker_request *request,
                     struct broker_reply *reply)
{
    const struct broker_result result = broker_call(broker, request);
    GBytes *bytes = broker_result_bytes(&result, 0);

    broker_result_close(result);
    *reply = result.reply;
    return bytes;
}

bool stamp_equal(const struct stamp *left, const struct stamp *right)
{
    return memcmp(left, right, sizeof(*left)) == 0;
}
