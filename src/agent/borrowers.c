#include "agent/borrowers.h"

#include "agent/privilege.h"
#include "pmda/log.h"
#include "util/words.h"

#define OPENING_PATIENCE (3 * SECOND)

struct borrowing {
    uint32_t sources;  /* a bit for each */
    uint64_t deadline; /* for the verdict */
};

static void count(struct borrowers *borrowers, uint32_t sources, int change)
{
    uint32_t borrowed = 0;

    for (unsigned id = 0; id < SOURCE_LIMIT; id++) {
        borrowers->counts[id] += (unsigned)change * (sources >> id & 1);
        borrowed |= (borrowers->counts[id] ? 1U : 0) << id;
    }
    borrowers->set->context.wants_plan |= borrowed != borrowers->opener->borrowed;
    borrowers->opener->borrowed = borrowed;
}

static void *greet(void *self, const struct peer *peer, GError **error)
{
    struct borrowers *borrowers = self;
    const struct source_set *set = borrowers->set;
    struct borrowing borrowing = { .deadline = clock_now() + OPENING_PATIENCE };
    g_autoptr(GString) names = g_string_new(NULL);

    if (!privilege_check(set->context.plan, peer, "borrow presets", error))
        return NULL;
    for (unsigned id = 0; set->sources[id]; id++) {
        if (words_overlap(set->sources[id]->part.lent_preset, peer->greeting->name)) {
            borrowing.sources |= 1U << id;
            g_string_append_printf(names, " %s", set->sources[id]->part.lent_preset);
        }
    }
    if (!borrowing.sources)
        return fail_with(NULL, error, ERROR_INVALID, "the agent lends no such preset");
    log_line(LOG_INFO, "process %d of user %u borrows%s", peer->credentials.pid,
             peer->credentials.uid, names->str);
    count(borrowers, borrowing.sources, +1);
    return g_memdup2(&borrowing, sizeof(borrowing));
}

/* So that the borrower's first fetch already has values. */
static bool is_settled(void *self, void *grant, GError **error)
{
    const struct source_set *set = ((const struct borrowers *)self)->set;
    const struct borrowing *borrowing = grant;
    bool is_opening = counters_are_opening(set->context.counters);

    (void)error;
    for (unsigned id = 0; set->sources[id] && !is_opening; id++)
        /* One whose helper has yet to start is still off. */
        is_opening =
            borrowing->sources >> id & 1 &&
            (!plan_has_preset(set->context.plan, set->sources[id]->part.lent_preset) ||
             (!set->context.pause && set->sources[id]->state(set->selves[id], NULL) == SOURCE_OFF));
    return !is_opening || clock_now() >= borrowing->deadline;
}

static void part(void *self, void *grant)
{
    g_autofree struct borrowing *borrowing = grant;

    count(self, borrowing->sources, -1);
}

void borrowers_init(struct borrowers *borrowers, struct source_set *set, struct opener *opener,
                    struct server *server)
{
    static const struct offer offer = { GREETING_BORROW, greet, part, is_settled };

    *borrowers = (struct borrowers){ set, opener };
    server_offer(server, &offer, borrowers);
}
