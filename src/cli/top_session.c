#include "cli/top_session.h"

#include "cli/request.h"
#include "util/deadline.h"
#include "util/descriptors.h"

#define BORROW_DELAY (60 * SECOND)
#define FIRST_STEP (500 * MILLISECOND)

/* Also after the agent has been restarted. Whoever may not borrow sees what is configured. */
static void keep_loan(struct top_session *session)
{
    g_autoptr(GError) error = NULL;

    if (clock_now() < session->borrow_at || (session->loan >= 0 && !readable_by(session->loan, 0)))
        return;
    close_any(session->loan);
    session->loan = request_borrow(BORROWED_PRESETS, &error);
    session->readings->is_refused_loan = error && error->code == ERROR_INVALID;
    /* An agent that is there and does not answer holds up the keys. */
    if (error && error->code != ERROR_UNSUPPORTED)
        session->borrow_at = clock_now() + BORROW_DELAY;
}

static void forget_step(struct top_session *session)
{
    machine_clear(&session->machine);
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        table_clear(&session->tables[id]);
}

/* This is also what tells the readings which metrics are needed. */
static void interpret(struct top_session *session)
{
    forget_step(session);
    session->machine = machine_read(session->readings);
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        if (session->wanted_tables >> id & 1)
            session->tables[id] = table_read(id, session->readings);
    readings_drop_unused(session->readings);
}

static void settle_table(struct top_session *session)
{
    const bool has_workloads = !session->tables[TABLE_WORKLOADS].excuse;

    if (!session->tries)
        return;
    session->tries = has_workloads ? 0 : session->tries - 1;
    session->table =
        has_workloads || session->tables[TABLE_CPUS].excuse ? TABLE_WORKLOADS : TABLE_CPUS;
    if (!session->tries)
        session->wanted_tables = 1U << session->table;
}

static void fetch(struct top_session *session)
{
    const uint64_t until_next = (uint64_t)(session->interval * SECOND);
    const uint64_t now = clock_now();

    keep_loan(session);
    readings_fetch(session->readings);
    /* On a grid, unless this step was early or late. */
    const bool is_on_time = now >= session->due_at && now < session->due_at + until_next / 2;
    session->due_at = (is_on_time ? session->due_at : clock_now()) + until_next;
    interpret(session);
}

bool session_begin(struct top_session *session, GError **error)
{
    const struct client *client = &session->client;

    session->loan = -1;
    session->readings = readings_new(client);
    interpret(session);
    if (client->is_archive)
        readings_seek(session->readings, client->start);
    else
        fetch(session);
    if (readings_has_agent(session->readings))
        return true;
    if (client->is_archive)
        return fail(error, ERROR_FAILED, "the archive has none of hwperf's counters");
    return fail(error, ERROR_FAILED, "that pmcd has no hwperf agent; './Install' adds it");
}

void session_end(struct top_session *session)
{
    forget_step(session);
    readings_free(session->readings);
    close_any(session->loan);
    client_close(&session->client);
}

bool session_step(struct top_session *session)
{
    bool has_stepped = true;

    if (session->client.is_archive) {
        has_stepped = readings_replay(session->readings, session->interval, session->client.end);
        interpret(session);
    } else {
        fetch(session);
    }
    settle_table(session);
    session->is_catching_up = false;
    return has_stepped;
}

/* Of a step in an archive, which is never less than a sample. */
static double usual_length(const struct top_session *session)
{
    return MAX(MAX(session->interval, session->readings->period), 0.01);
}

void session_jump(struct top_session *session, double time)
{
    const struct client *client = &session->client;
    struct readings *readings = session->readings;

    /* There may be no samples near the end, so each try begins twice as far before it. */
    for (unsigned tries = 0;; tries++) {
        const double back = ldexp(usual_length(session), (int)tries);
        const double start = MAX(client->start, MIN(time, client->end - back));

        readings_seek(readings, start);
        if (session_step(session) || start <= client->start)
            break;
    }
    while (time >= client->end && session_step(session))
        continue;
}

void session_step_back(struct top_session *session)
{
    const struct readings *readings = session->readings;
    const double start = readings->start;
    const double length = usual_length(session);
    double before = start;

    for (int tries = 0; readings->start >= start; tries++) {
        session_jump(session, start - ldexp(length, tries));
        before = readings->start;
        if (start - ldexp(length, tries) <= session->client.start)
            break;
    }
    /* An outage was in the way, and the last try may have gone far past its beginning. */
    while (readings->end < start && session_step(session))
        before = readings->start < start ? readings->start : before;
    if (readings->start > before)
        session_jump(session, before);
}

void session_hurry(struct top_session *session)
{
    session->due_at = MIN(session->due_at, clock_now() + FIRST_STEP);
}

void session_choose_table(struct top_session *session, enum table_id id)
{
    if (session->wanted_tables == 1U << id)
        return;
    session->wanted_tables = 1U << id;
    session->table = id;
    session->tries = 0;
    interpret(session);
    if (session->client.is_archive) {
        session_jump(session, session->readings->start);
    } else {
        readings_catch_up(session->readings);
        session->is_catching_up = true;
        session_hurry(session);
    }
}

struct table_layout session_sort(struct top_session *session, enum table_id id)
{
    struct table *table = &session->tables[id];
    int column = session->sorted_by[id];

    if (column != BY_NAME && !(table->columns >> column & 1))
        column = g_bit_nth_lsf(table->columns, -1);
    table_sort(table, column, session->is_reversed);
    return (struct table_layout){ column, .estimates = session->machine.estimates };
}
