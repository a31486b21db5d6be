#include "agent/pauses.h"

#include "agent/privilege.h"
#include "formats/holds.h"
#include "pmda/log.h"

#define HOLD_LIMIT 1024
#define NAMED_HOLD_LIMIT 8
#define CLOSING_PATIENCE (2 * SECOND)

struct pauses {
    struct source_set *set;
    const struct closer *closer;
    struct sockaddr_un address;
    unsigned connected[PAUSE_ALL + 1]; /* clients, by scope */
    GTree *holds;
    GString *reason;
};

struct loan {
    enum pause_scope scope; /* PAUSE_NONE unless it ends with the connection */
    uint64_t deadline;      /* for the verdict */
};

static enum pause_scope widest_scope(const struct pauses *pauses)
{
    enum pause_scope scope = pauses->connected[PAUSE_ALL]    ? PAUSE_ALL
                             : pauses->connected[PAUSE_CORE] ? PAUSE_CORE
                                                             : PAUSE_NONE;

    for (GTreeNode *hold = g_tree_node_first(pauses->holds); hold; hold = g_tree_node_next(hold))
        scope = MAX(scope, GPOINTER_TO_UINT(g_tree_node_value(hold)));
    return scope;
}

static void describe(const struct pauses *pauses, enum pause_scope scope, GString *reason)
{
    const int count = g_tree_nnodes(pauses->holds);
    GTreeNode *hold = g_tree_node_first(pauses->holds);

    g_string_printf(reason, "'hwperf pause' has lent out the %s counters",
                    scope == PAUSE_CORE ? "core" : "hardware");
    for (int i = 0; i < MIN(count, NAMED_HOLD_LIMIT); i++, hold = g_tree_node_next(hold))
        g_string_append_printf(reason, "%s%s", i ? ", " : ", until 'hwperf resume' of ",
                               (const char *)g_tree_node_key(hold));
    if (count > NAMED_HOLD_LIMIT)
        g_string_append_printf(reason, " and %d more", count - NAMED_HOLD_LIMIT);
}

static void apply(struct pauses *pauses)
{
    struct source_context *context = &pauses->set->context;
    const enum pause_scope before = context->pause;

    context->pause = widest_scope(pauses);
    describe(pauses, context->pause, pauses->reason);
    context->why_paused = pauses->reason->str;
    counters_set_paused(context->counters, context->pause, context->why_paused);
    if (context->pause > before)
        source_set_call(pauses->set, pause);
    context->wants_plan |= context->pause < before;
    if (before && !context->pause)
        log_line(LOG_INFO, "no longer paused");
}

static bool change_hold(struct pauses *pauses, const char *name, enum pause_scope scope,
                        GError **error)
{
    const bool exists = g_tree_lookup(pauses->holds, name) != NULL;

    if (!hold_check_name(name, error))
        return false;
    if (scope && !exists && g_tree_nnodes(pauses->holds) >= HOLD_LIMIT)
        return fail(error, ERROR_FAILED, "there are already %d holds; resume some", HOLD_LIMIT);
    if (!hold_store(&pauses->address, name, scope, error))
        return false;
    if (scope)
        g_tree_insert(pauses->holds, g_strdup(name), GUINT_TO_POINTER(scope));
    else
        g_tree_remove(pauses->holds, name);
    return true;
}

static void *greet(void *self, const struct peer *peer, GError **error)
{
    struct pauses *pauses = self;
    const struct greeting *greeting = peer->greeting;
    const bool is_hold = greeting->kind != GREETING_PAUSE;
    const enum pause_scope scope = greeting->kind == GREETING_RESUME ? PAUSE_NONE
                                   : greeting->only_core             ? PAUSE_CORE
                                                                     : PAUSE_ALL;
    const struct loan loan = { is_hold ? PAUSE_NONE : scope,
                               scope ? clock_now() + CLOSING_PATIENCE : 0 };

    if (!privilege_check(pauses->set->context.plan, peer, "pause", error) ||
        (is_hold && !change_hold(pauses, greeting->name, scope, error)))
        return NULL;
    log_line(LOG_INFO, "%s by process %d of user %u%s%s", scope ? "paused" : "resumed",
             peer->credentials.pid, peer->credentials.uid, is_hold ? ", as the hold " : "",
             is_hold ? greeting->name : "");
    pauses->connected[loan.scope]++;
    apply(pauses);
    return g_memdup2(&loan, sizeof(loan));
}

/* The counters have stopped, but a tool that wants the PMU to itself needs them closed. */
static bool is_settled(void *self, void *grant, GError **error)
{
    const struct pauses *pauses = self;
    const struct source_set *set = pauses->set;
    bool is_closing = closer_backlog(pauses->closer) > 0;

    (void)error;
    for (unsigned id = 0; set->sources[id]; id++)
        is_closing |= set->sources[id]->is_pausing && set->sources[id]->is_pausing(set->selves[id]);
    return !is_closing || clock_now() >= ((const struct loan *)grant)->deadline;
}

static void part(void *self, void *grant)
{
    struct pauses *pauses = self;
    g_autofree struct loan *loan = grant;

    pauses->connected[loan->scope]--;
    apply(pauses);
}

/* While it finds no agent, the command changes the files itself. */
static void catch_up(void *self)
{
    struct pauses *pauses = self;

    g_clear_pointer(&pauses->holds, g_tree_unref);
    pauses->holds = holds_load(&pauses->address);
    apply(pauses);
}

struct pauses *pauses_new(struct source_set *set, struct server *server,
                          const struct closer *closer)
{
    static const struct offer offers[] = {
        { GREETING_PAUSE, greet, part, is_settled },
        { GREETING_HOLD, greet, part, is_settled, catch_up },
        { GREETING_RESUME, greet, part },
    };
    struct pauses *pauses = g_new(struct pauses, 1);

    *pauses = (struct pauses){ set, closer, .reason = g_string_new(NULL) };
    control_address(pmGetConfig("PCP_RUN_DIR"), &pauses->address, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(offers); i++)
        server_offer(server, &offers[i], pauses);
    catch_up(pauses);
    return pauses;
}

void pauses_free(struct pauses *pauses)
{
    g_tree_unref(pauses->holds);
    g_string_free(pauses->reason, TRUE);
    g_free(pauses);
}
