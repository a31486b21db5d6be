/* A NAME keeps its number, and a number never passes to another NAME. */
#include "machine.h"
#include "plan/identifiers.h"
#include "util/each.h"

#include "test.h"

#define SEED 20270101
#define NAMES 3000 /* enough for their hashes to collide */

static bool synchronize(struct identifiers *identifiers)
{
    struct identifiers_sync *sync = identifiers_sync_begin(identifiers);

    identifiers_sync_run(sync);
    return identifiers_sync_end(identifiers, sync);
}

static void run_agent_with(const struct machine *machine, const GString *events, GHashTable *ids)
{
    struct identifiers *identifiers = identifiers_load(machine->root);
    struct plan *plan = machine_plan(machine, events->str);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);

    identifiers_admit(identifiers, plan);
    assert_false(synchronize(identifiers));
    assert_null(identifiers_problem(identifiers));
    for_each_pointer(const struct identity, identity, identifiers_events(identifiers)) {
        void *id = GUINT_TO_POINTER(identity->id + 1);

        assert_true(g_hash_table_add(taken, id));
        assert_ptr_equal(g_hash_table_lookup(ids, identity->name) ?: id, id);
        g_hash_table_insert(ids, g_strdup(identity->name), id);
    }
    assert_int_equal(g_hash_table_size(taken), g_hash_table_size(ids));
    plan_free(plan);
    identifiers_free(identifiers);
}

TEST(numbers_last_through_edits_and_restarts)
{
    g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct machine machine = machine_new(1, 1, 0, "");

    machine_putf(&machine, "", "config/pmda/other");
    for (int edit = 0; edit < 6; edit++) {
        g_autoptr(GString) events = g_string_new("[events]\n");

        for (int i = 0; i < NAMES; i++)
            if (g_rand_boolean(random))
                g_string_append_printf(events, "n%x = cs\n",
                                       (unsigned)(edit % 2 ? i : NAMES - 1 - i) * 2654435761U);
        run_agent_with(&machine, events, ids);
    }
    machine_remove(&machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(numbers_last_through_edits_and_restarts) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
