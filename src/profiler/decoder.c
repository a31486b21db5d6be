#include "profiler/decoder.h"

#include "profiler/loader.h"
#include "symbols/cfi.h"
#include "util/descriptors.h"
#include "util/message.h"

#include <sys/socket.h>

static uint64_t message[CFI_LIMIT / sizeof(uint64_t)];

void decoder_serve(int socket, void *unused)
{
    g_autoptr(GArray) rules = g_array_new(FALSE, TRUE, sizeof(struct frame_rule));

    (void)unused;
    limit_memory();
    for (ssize_t length; (length = recv(socket, message, sizeof(message), 0)) > 0;) {
        cfi_decode(message, (size_t)length, g_array_set_size(rules, 0));
        /* An empty answer would pass for a hang-up. */
        g_array_set_size(rules, MAX(rules->len, 1));
        message_send(socket, rules->data, rules->len * sizeof(struct frame_rule), NULL, 0);
    }
}

GBytes *decoder_ask(struct broker *broker, int *socket, GBytes *question)
{
    if (*socket < 0) {
        const struct broker_result started =
            broker_call(broker, &(struct broker_request){ .kind = BROKER_DECODER });

        *socket = started.count ? started.fds[0] : -1;
    }

    const bool is_answered = message_send(*socket, g_bytes_get_data(question, NULL),
                                          g_bytes_get_size(question), NULL, 0) &&
                             broker_await(broker, *socket, clock_now() + LOAD_PATIENCE);
    const ssize_t length = is_answered ? recv(*socket, message, sizeof(message), 0) : 0;
    if (length > 0)
        return g_bytes_new(message, (size_t)length);
    close_any(*socket);
    *socket = -1;
    return NULL;
}
