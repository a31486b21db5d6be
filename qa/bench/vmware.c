/*
 * vmware COUNT fetch METRIC... | library | run COMMAND...
 * Prints the median time in microseconds of one fetch through pmcd, of one GuestLib sample taken
 * in this process, or of one run of a command.
 */
#include "sources/vmware/guestlib.h"
#include "util/files.h"

#include <pcp/pmapi.h>
#include <stdlib.h>

typedef bool operation(char **arguments);

static void add_leaf(const char *name, void *pmids)
{
    pmID pmid;

    if (pmLookupName(1, &name, &pmid) == 1)
        g_array_append_val(pmids, pmid);
}

static bool fetch(char **names)
{
    static GArray *pmids;
    pmResult *result;

    if (!pmids) {
        pmids = g_array_new(FALSE, FALSE, sizeof(pmID));
        pmNewContext(PM_CONTEXT_HOST, "local:");
        for (char **name = names; *name; name++)
            pmTraversePMNS_r(*name, add_leaf, pmids);
    }
    if (pmFetch((int)pmids->len, &g_array_index(pmids, pmID, 0), &result) < 0)
        return false;

    bool complete = true;
    for (int i = 0; i < result->numpmid; i++)
        complete = complete && result->vset[i]->numval > 0;
    pmFreeResult(result);
    return complete;
}

static bool sample(char **arguments)
{
    struct guestlib_sample answer = { 0 };

    (void)arguments;
    guestlib_job.answer(&answer);
    return answer.outcome.state == SOURCE_WORKING;
}

static bool run(char **command)
{
    int status;

    return g_spawn_sync(NULL, command, NULL,
                        G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL,
                        NULL, NULL, &status, NULL) &&
           status == 0;
}

static int compare(const void *left, const void *right)
{
    return (*(const uint64_t *)left > *(const uint64_t *)right) -
           (*(const uint64_t *)left < *(const uint64_t *)right);
}

int main(int argc, char **argv)
{
    uint64_t count = 0;

    if (argc < 3 || !number_parse(argv[1], &count) || !count)
        return EXIT_FAILURE;

    operation *const operate = g_str_equal(argv[2], "fetch") ? fetch
                               : g_str_equal(argv[2], "run") ? run
                                                             : sample;
    g_autofree uint64_t *times = g_new(uint64_t, count);
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t start = clock_now();

        if (!operate(argv + 3)) {
            g_printerr("vmware: '%s' did not give every value\n", argv[2]);
            return EXIT_FAILURE;
        }
        times[i] = clock_now() - start;
    }
    qsort(times, count, sizeof(*times), compare);
    printf("%" PRIu64 "\n", times[count / 2] / MICROSECOND);
    return EXIT_SUCCESS;
}
