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

struct broker_result broker_call(struct broker *broker, const struct broker_request *request)
{
    const uint64_t deadline = clock_now() + PATIENCE;

    if (broker->overdue && readable_by(broker->socket, 0)) {
        broker_result_close(receive(broker));
        broker->overdue = false;
    }
    if (!broker->overdue)
        message_send(broker->socket, request, sizeof(*request), NULL, 0);
    while (!broker->overdue) {
        const uint64_t now = clock_now();

        if (now - broker->called_at >= MEANWHILE) {
            broker->meanwhile(broker->data);
            broker->called_at = now;
        }
        if (readable_by(broker->socket, clock_now() + MEANWHILE))
            return receive(broker);
        broker->overdue = now > deadline;
    }
    return (struct broker_result){ .reply.error = ETIMEDOUT };
}

GBytes *broker_fetch(struct broker *broker, const struct broker_request *request,
                     struct broker_reply *reply)
{
    const struct broker_result result = broker_call(broker, request);
    g_autoptr(GMappedFile) file =
        result.count ? g_mapped_file_new_from_fd(result.fds[0], FALSE, NULL) : NULL;

    broker_result_close(result);
    *reply = result.reply;
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

bool stamp_equal(const struct stamp *left, const struct stamp *right)
{
    return memcmp(left, right, sizeof(*left)) == 0;
}
