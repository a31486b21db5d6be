/*
 * stalls -p PID METRIC...: fetches every 10 ms until SIGTERM, and then prints how many fetches
 * there were, how many of them failed, and the longest in milliseconds. That leaves out the time
 * for which this process, pmcd or the agent's serving thread PID waited for a CPU, or a hypervisor
 * took one.
 */
#include "../lib/client.h"
#include "util/clock.h"
#include "util/files.h"

#include <signal.h>
#include <unistd.h>

#define STOLEN_FIELD 8

static volatile sig_atomic_t is_ending;

static void end(int signal_number)
{
    is_ending = signal_number;
}

static uint64_t field_of(char *text, unsigned index)
{
    g_autofree char *line = text;
    char *next = line ? line + strcspn(line, "0123456789") : "";
    uint64_t number = 0;

    for (unsigned i = 1; i <= index; i++)
        number = strtoull(next, &next, 10);
    return number;
}

static uint64_t excused_time(const pid_t processes[3])
{
    uint64_t time =
        field_of(file_text("/proc/stat"), STOLEN_FIELD) * SECOND / (uint64_t)sysconf(_SC_CLK_TCK);

    for (unsigned i = 0; i < 3; i++)
        time += field_of(file_text("/proc/%d/schedstat", processes[i]), 2);
    return time;
}

static pid_t parent_of(pid_t pid)
{
    g_autofree char *status = file_text("/proc/%d/status", pid);
    g_auto(GStrv) words = status_words(status ?: "", "PPid");

    return (pid_t)strtol(*words ?: "0", NULL, 10);
}

static bool fetch(const struct client *client)
{
    pmResult *result = NULL;
    bool is_sound = pmFetch(client->count, client->pmids, &result) >= 0;

    for (int i = 0; result && i < result->numpmid; i++)
        is_sound &= result->vset[i]->numval >= 0;
    if (result)
        pmFreeResult(result);
    return is_sound;
}

int main(int argc, char **argv)
{
    int agent = 0;
    const GOptionEntry options[] = {
        { "pid", 'p', 0, G_OPTION_ARG_INT, &agent, "The agent", "PID" }, { 0 }
    };
    struct client client;
    unsigned count = 0, failures = 0;
    int64_t longest = 0;

    client_options(&argc, &argv, options);
    client_connect();
    client_look_up(&client, argv + 1);
    signal(SIGTERM, end);
    g_printerr("watching\n");
    for (const pid_t processes[] = { getpid(), parent_of(agent), agent }; !is_ending; count++) {
        const uint64_t excused = excused_time(processes);
        const uint64_t start = clock_now();

        /* The signal interrupts the last one. */
        failures += !fetch(&client) && !is_ending;

        const uint64_t taken = clock_now() - start;
        const int64_t own = (int64_t)(taken - (excused_time(processes) - excused));
        longest = MAX(longest, own);
        g_usleep(10 * MILLISECOND / MICROSECOND);
    }
    printf("%u %u %.0f\n", count, failures, (double)longest / MILLISECOND);
    return EXIT_SUCCESS;
}
