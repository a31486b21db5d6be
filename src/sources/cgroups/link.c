#include "sources/cgroups/link.h"

#include "sources/cgroups/lending.h"
#include "util/deadline.h"
#include "util/message.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

static void enter_phase(struct link *link, enum link_phase phase)
{
    link->phase = phase;
    loop_set_timer(link->context->loop, link->alarm, 0);
}

static void fail_link(struct link *link, const char *cause)
{
    if (link->phase == LINK_FAILED)
        return;
    link->failure = g_strdup(cause);
    loop_unwatch(link->context->loop, &link->channel);
    enter_phase(link, LINK_FAILED);
}

/* If the socket is full, an answer is owed, and the next attempt follows that. */
static bool send_command(struct link *link, const struct command *command, const int *fds)
{
    if (!message_send(link->channel.fd, command, sizeof(*command), fds,
                      (unsigned)__builtin_popcountll(command->open))) {
        if (link->answered == link->sent && errno != EPIPE)
            fail_link(link, g_strerror(errno));
        return false;
    }
    if (link->sent++ == link->answered)
        link->owed_since = clock_now();
    return true;
}

static bool send_loan(void *data, const struct command *command, const int *fds)
{
    struct link *link = data;

    link->lending_since = link->lending_since ?: clock_now();
    if (!send_command(link, command, fds))
        return false;
    link->last_lend = link->sent;
    return true;
}

static bool send_report(struct link *link, bool idle_too)
{
    const uint64_t now = clock_now();

    if (!send_command(link, &(struct command){ idle_too ? COMMAND_REPORT_ALL : COMMAND_REPORT },
                      NULL))
        return false;
    link->last_report = link->sent;
    link->report_at = now;
    return true;
}

/* Sends what is due, in order, as far as the socket has room. */
static void advance(struct link *link)
{
    const struct counters *counters = link->phase == LINK_COUNTING ? link->context->counters : NULL;

    if (link->phase != LINK_COUNTING && link->phase != LINK_STOPPING)
        return;
    if (link->must_lend && !loans_follow(link->loans, link->accounts, counters, send_loan, link))
        return;
    link->must_lend = false;
    if (link->must_settle && send_command(link, &(struct command){ COMMAND_SETTLE }, NULL)) {
        link->last_settle = link->sent;
        link->must_settle = false;
    }
    link->must_report_all = link->must_report_all && !send_report(link, true);
}

static void take_answer(struct link *link, unsigned waiting, uint64_t done_at)
{
    const uint64_t now = clock_now();

    link->waiting = waiting;
    link->owed_since = ++link->answered == link->sent ? NEVER : now;
    if (link->answered == link->last_report)
        link->told_until = link->report_at;
    if (link->answered == link->last_lend && !link->must_lend) {
        link->first_lent_at = link->first_lent_at ?: done_at;
        link->last_lent_at = done_at;
        if (now > link->lending_since + LONGEST_CHANGEOVER)
            link->lent_late = link->lending_since;
        enter_phase(link, link->phase);
        link->lending_since = 0;
    }
    if (link->phase == LINK_LOADING)
        enter_phase(link, LINK_LOADED);
    advance(link);
    if (link->phase == LINK_STOPPING && link->answered == link->sent)
        enter_phase(link, LINK_STOPPED);
}

static void on_message(void *data)
{
    static uint64_t message[JOURNAL_MESSAGE_SIZE / sizeof(uint64_t)];
    struct link *link = data;
    const ssize_t length = recv(link->channel.fd, message, sizeof(message), 0);
    const char *at = (const char *)message;
    struct journal_entry entry;

    /* An accountant that left a command unread causes one ECONNRESET, ahead of its last words. */
    if (length < 0 && (errno == EAGAIN || errno == ECONNRESET))
        return;
    if (length <= 0)
        fail_link(link, ACCOUNTANT_PROGRAM " ended unexpectedly, and will be started again");
    while (link->phase != LINK_FAILED && journal_take(&at, (char *)message + length, &entry)) {
        if (entry.kind == ENTRY_FAILED)
            fail_link(link, entry.text);
        else if (entry.kind == ENTRY_DONE && entry.size == sizeof(uint64_t))
            take_answer(link, entry.number, *(const uint64_t *)entry.data);
        else
            ledger_enter(link->ledger, &entry);
    }
}

struct link *link_new(struct source_context *context, int socket, struct accounts *accounts,
                      struct tree *tree, struct timer *alarm)
{
    struct link *link = g_new(struct link, 1);

    *link = (struct link){
        .accounts = accounts,
        .ledger = ledger_new(accounts, tree, counters_places(context->counters)),
        .owed_since = NEVER,
        .context = context,
        .alarm = alarm,
        .channel = { socket, on_message, link },
        .loans = g_array_new(FALSE, TRUE, sizeof(struct loan)),
    };
    fcntl(socket, F_SETFL, O_NONBLOCK);
    loop_watch(context->loop, &link->channel);
    send_command(link, &(struct command){ COMMAND_LOAD, accounts->column_count }, NULL);
    return link;
}

void link_free(struct link *link)
{
    loop_unwatch(link->context->loop, &link->channel);
    close(link->channel.fd);
    ledger_free(link->ledger);
    accounts_free(link->accounts);
    g_array_unref(link->loans);
    g_free(link->failure);
    g_free(link);
}

void link_start(struct link *link)
{
    link->phase = LINK_COUNTING;
    link->told_until = clock_now();
    ledger_feed(link->ledger);
    link_lend(link);
}

void link_stop(struct link *link)
{
    link->phase = LINK_STOPPING;
    link->must_report_all = true;
    link_lend(link);
}

void link_lend(struct link *link)
{
    link->must_lend = true;
    advance(link);
}

void link_settle(struct link *link)
{
    link->must_settle = true;
    link_lend(link);
}

bool link_is_settling(const struct link *link)
{
    return link->must_settle || link->answered < link->last_settle;
}

bool link_ask(struct link *link, bool idle_too)
{
    return link->phase == LINK_COUNTING && send_report(link, idle_too);
}

bool link_await(struct link *link, uint64_t deadline)
{
    while (link->phase == LINK_STOPPING ||
           (link->phase == LINK_COUNTING && link->answered < link->last_report)) {
        if (clock_now() >= deadline || !readable_by(link->channel.fd, deadline))
            return false;
        on_message(link);
    }
    return link->phase != LINK_FAILED;
}
