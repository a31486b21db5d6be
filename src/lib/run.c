#include "lib/run.h"

#include "util/files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define NAME_LENGTH 10

static uint64_t number_from(const char *variable)
{
    uint64_t number = 0;

    return number_parse(secure_getenv(variable) ?: "", &number) ? number : NO_NUMBER;
}

/* MPICH's launcher names no job, but tells the proxy on each node one address to report to. */
static char *hydra_address(void)
{
    const uint64_t fd = number_from("PMI_FD");
    struct ucred proxy;
    g_autofree char *words = NULL;
    size_t size = 0;

    if (fd > INT_MAX ||
        getsockopt((int)fd, SOL_SOCKET, SO_PEERCRED, &proxy, &(socklen_t){ sizeof(proxy) }) != 0)
        return NULL;

    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", proxy.pid);
    g_file_get_contents(path, &words, &size, NULL);
    for (size_t at = 0; at < size; at += strlen(words + at) + 1)
        if (g_str_equal(words + at, "--control-port"))
            return g_strdup(words + MIN(at + strlen(words + at) + 1, size));
    return NULL;
}

/* Text that only the ranks of this job have. */
static char *job_of_rank(const struct origin *origin)
{
    const char *named = secure_getenv("PMIX_NAMESPACE") ?: secure_getenv("PALS_APID");
    char *address = named ? NULL : hydra_address();

    if (named || address)
        return address ?: g_strdup(named);
    if (secure_getenv("SLURM_STEP_ID"))
        return g_strjoin(".", secure_getenv("SLURM_STEP_ID"), secure_getenv("SLURM_JOB_ID"), NULL);
    /* This takes each node's ranks for a run, which is safer than taking two runs for one. */
    return g_strdup_printf("%s %d", g_get_host_name(), origin->parent);
}

struct run run_find(const struct origin *origin)
{
    static const struct {
        const char *rank, *ranks;
        const char *needs; /* Slurm also gives a batch script a rank, but no step */
    } launchers[] = {
        { "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE" },
        { "PMIX_RANK" },
        { "PMI_RANK", "PMI_SIZE" },
        { "PALS_RANKID" },
        { "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_ID" },
    };
    const char *given = secure_getenv("HWPERF_RUN");
    struct run run = { given && *given ? g_strdup(given) : NULL, NO_NUMBER, NO_NUMBER };

    for (size_t i = 0; run.rank == NO_NUMBER && i < G_N_ELEMENTS(launchers); i++) {
        if (launchers[i].needs && !secure_getenv(launchers[i].needs))
            continue;
        run.rank = number_from(launchers[i].rank);
        if (run.rank != NO_NUMBER && launchers[i].ranks)
            run.ranks = number_from(launchers[i].ranks);
    }
    if (run.name)
        return run;
    if (run.rank != NO_NUMBER)
        run.launched = origin->loaded_at / 1000;

    g_autofree char *text =
        run.rank != NO_NUMBER
            ? job_of_rank(origin)
            : g_strdup_printf("%s %d %" PRIu64, g_get_host_name(), origin->pid, origin->loaded_at);
    run.name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    run.name[NAME_LENGTH] = '\0';
    return run;
}
