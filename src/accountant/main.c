/*
 * hwperf-cgroups, the accountant: started as root by the opener for a plan that counts cgroups. It
 * alone holds the BPF program. The serving process lends it counters, and is told the counts.
 */
#include "accountant/roster.h"
#include "plan/transfer.h"
#include "sources/cgroups/hierarchy.h"
#include "util/descriptors.h"
#include "util/message.h"

#include <linux/membarrier.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>

#define NAMES_PATIENCE (2 * SECOND)
/* Where the kernel does not offer to wait for a grace period: with nohz_full CPUs. */
#define LONG_GRACE_PERIOD (100 * MILLISECOND)

struct accountant {
    struct roster_tools tools;
    struct tasks *tasks;
    struct roster *roster; /* NULL until it has loaded */
    struct journal journal;
    bool is_ending;
};

static bool load(struct accountant *accountant, unsigned column_count, GError **error)
{
    struct roster_tools *tools = &accountant->tools;

    tools->column_count = column_count;
    if (!(tools->mount = hierarchy_find("", error)) ||
        !(tools->table = table_open(column_count, tools->settings->limit + TRANSIT_SLOTS, error)))
        return false;
    if (tools->settings->finds_names)
        tools->naming = naming_new(tools->loop, accountant->tasks, tools->journal,
                                   tools->settings->reads_homes);
    accountant->roster = roster_new(tools);
    /* So that the first values have their labels. */
    if (tools->naming)
        naming_begin_round(tools->naming);
    tasks_finish(accountant->tasks, clock_now() + NAMES_PATIENCE);
    return true;
}

/* The map lets go of an event after one grace period, and a worker then closes it. */
static void settle(void)
{
    for (int i = 0; i < 2; i++)
        if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0) != 0)
            g_usleep(LONG_GRACE_PERIOD / MICROSECOND);
}

/* The serving process shares its user with pmproxy, so a command may be anything. */
static bool obey(struct accountant *accountant, const struct command *command, const int *fds,
                 unsigned fd_count, GError **error)
{
    struct table *table = accountant->tools.table;

    if (!table && command->kind == COMMAND_LOAD && command->number <= COLUMN_LIMIT)
        return load(accountant, command->number, error);
    if (!table || command->kind == COMMAND_LOAD || command->kind > COMMAND_REPORT_ALL)
        return fail(error, ERROR_FAILED, "the command %u is out of place", command->kind);
    if (fd_count != (unsigned)__builtin_popcountll(command->open))
        return fail(error, ERROR_FAILED, "out of file descriptors; raise pmcd's LimitNOFILE");
    if (command->kind == COMMAND_LEND || command->kind == COMMAND_LEAVE)
        return table_lend(table, command->number, command->kind == COMMAND_LEND, command->columns,
                          command->open, fds, error);
    if (command->kind == COMMAND_SETTLE)
        settle();
    else
        roster_report(accountant->roster, command->kind == COMMAND_REPORT_ALL);
    return true;
}

static void on_command(void *data)
{
    struct accountant *accountant = data;
    g_autoptr(GError) error = NULL;
    struct command command;
    int fds[MESSAGE_FD_LIMIT];
    unsigned fd_count = 0;

    accountant->is_ending =
        !message_receive(HELPER_CHANNEL, &command, sizeof(command), fds, &fd_count) ||
        !obey(accountant, &command, fds, fd_count, &error);
    close_all(fds, fd_count);

    const uint64_t now = clock_now();
    if (error)
        journal_add(&accountant->journal,
                    (struct journal_entry){ ENTRY_FAILED, .text = error->message });
    else if (!accountant->is_ending)
        journal_add(&accountant->journal,
                    (struct journal_entry){ ENTRY_DONE, roster_waiting(accountant->roster), &now,
                                            sizeof(now) });
}

int main(int argc, char **argv)
{
    static struct accountant accountant = { .journal.socket = HELPER_CHANNEL };
    struct watch commands = { HELPER_CHANNEL, on_command, &accountant };
    const struct plan *plan =
        argc == 2 && g_str_equal(argv[1], HWPERF_VERSION) ? plan_read(HELPER_PLAN) : NULL;

    if (!plan) {
        g_printerr(ACCOUNTANT_PROGRAM ": only pmdahwperf " HWPERF_VERSION
                                      " can start this program; "
                                      "after an upgrade, restart pmcd\n");
        return EXIT_FAILURE;
    }
    (void)signal(SIGHUP, SIG_IGN);
    accountant.tools = (struct roster_tools){ .loop = loop_new(),
                                              .journal = &accountant.journal,
                                              .settings = cgroup_settings_of(plan) };
    accountant.tasks = tasks_new(accountant.tools.loop);
    loop_watch(accountant.tools.loop, &commands);
    while (!accountant.is_ending) {
        loop_turn(accountant.tools.loop, NEVER);
        journal_send(&accountant.journal);
    }
    /* A thread may still be reading names. The kernel detaches the program. */
    _exit(EXIT_SUCCESS);
}
