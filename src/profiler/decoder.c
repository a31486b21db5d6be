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

static GBytes *ask_once(struct broker *broker, int *socket, GBytes *question, bool *is_sent)
{
    if (*socket < 0) {
        const struct broker_result started =
            broker_call(broker, &(struct broker_request){ .kind = BROKER_DECODER });

        *socket = started.count ? started.fds[0] : -1;
    }

    *is_sent = *socket >= 0 && message_send(*socket, g_bytes_get_data(question, NULL),
                                            g_bytes_get_size(question), NULL, 0);

    const bool is_answered = *is_sent && broker_await(broker, *socket, clock_now() + LOAD_PATIENCE);
    const ssize_t length = is_answered ? recv(*socket, message, sizeof(message), 0) : 0;
    if (length > 0)
        return g_bytes_new(message, (size_t)length);
    close_any(*socket);
    *socket = -1;
    return NULL;
}

/* The first may have been killed, or damaged by another file's question. */
GBytes *decoder_ask(struct broker *broker, int *socket, GBytes *question, bool *is_to_blame)
{
    bool is_sent = false;
    GBytes *rules = ask_once(broker, socket, question, &is_sent);

    rules = rules ?: ask_once(broker, socket, question, &is_sent);
    *is_to_blame = !rules && is_sent;
    return rules;
}
