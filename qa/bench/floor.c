/* floor METRICS [INSTANCES]: the least that an agent can do. It answers with a constant for each
 * instance, of which there are as many as CPUs unless it is told. */
#include "pmda/pcp.h"

#include <glib.h>

#define DOMAIN 398

static int constant(pmdaMetric *metric, unsigned instance, pmAtomValue *value)
{
    (void)metric;
    value->ull = instance;
    return PMDA_FETCH_STATIC;
}

int main(int argc, char **argv)
{
    static pmdaInterface pmda;
    const unsigned count = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 1;
    const unsigned size =
        (unsigned)(argc > 2 ? strtol(argv[2], NULL, 10) : sysconf(_SC_NPROCESSORS_ONLN));
    pmdaIndom domain = { 0, (int)size, g_new(pmdaInstid, size) };
    pmdaMetric *metrics = g_new(pmdaMetric, count);

    for (unsigned i = 0; i < size; i++)
        domain.it_set[i] = (pmdaInstid){ (int)i, g_strdup_printf("cpu%u", i) };
    for (unsigned item = 0; item < count; item++)
        metrics[item] = (pmdaMetric){ NULL, { item, PM_TYPE_U64, 0, PM_SEM_COUNTER, { 0 } } };
    pmdaDaemon(&pmda, PMDA_INTERFACE_7, "floor", DOMAIN, NULL, NULL);
    pmdaSetFetchCallBack(&pmda, constant);
    pmdaInit(&pmda, &domain, 1, metrics, (int)count);
    pmdaConnect(&pmda);
    pmdaMain(&pmda);
    return EXIT_SUCCESS;
}
