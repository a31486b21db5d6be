#include "sources/cgroups/lending.h"

#include "sources/cgroups/planning.h"
#include "util/each.h"

#include <string.h>

static void fill(struct loan *loan, struct command *command, int *fds,
                 const struct accounts *accounts, const struct place *place)
{
    loan->is_on = true;
    command->kind = COMMAND_LEND;
    for (unsigned column = 0; column < accounts->column_count; column++) {
        const struct counter *counter = column_counter(&accounts->columns[column], place);

        if (counter && (counter->group || counter->status == COUNTER_STARTING))
            loan->columns = command->columns |= UINT64_C(1) << column;
        if (counter && counter->group) {
            loan->groups[column] = counter->group->serial;
            command->open |= UINT64_C(1) << column;
            *fds++ = group_descriptor(counter);
        }
    }
}

static bool loans_equal(const struct loan *left, const struct loan *right)
{
    return left->is_on == right->is_on && left->columns == right->columns &&
           memcmp(left->groups, right->groups, sizeof(left->groups)) == 0;
}

bool loans_follow(GArray *loans, const struct accounts *accounts, const struct counters *counters,
                  command_sender *send, void *data)
{
    const struct plan *plan = counters ? counters_plan(counters) : NULL;

    if (plan)
        for_each_item(const struct cpu, cpu, plan->topology->cpus)
            g_array_set_size(loans, MAX(loans->len, cpu->id + 1));
    for (unsigned id = 0; id < loans->len; id++) {
        const struct cpu *cpu = plan ? topology_cpu(plan->topology, id) : NULL;
        struct loan *lent = &g_array_index(loans, struct loan, id);
        struct command command = { COMMAND_LEAVE, id };
        struct loan wanted = { 0 };
        int fds[COLUMN_LIMIT];

        if (cpu && cgroups_count_on(plan, cpu))
            fill(&wanted, &command, fds, accounts, places_cpu(counters_places(counters), id));
        if (loans_equal(lent, &wanted))
            continue;
        if (!send(data, &command, fds))
            return false;
        *lent = wanted;
    }
    return true;
}
