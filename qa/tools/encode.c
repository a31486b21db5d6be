/*
 * encode: prints "SPEC PMU CONFIG CONFIG1 CONFIG2" for each libpfm name on standard input, or
 * "SPEC - REASON" if hwperf refuses it. encode --list: prints this machine's libpfm names.
 */
#include "perf/libpfm.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_name(const char *spec, G_GNUC_UNUSED const char *description,
                       G_GNUC_UNUSED void *data)
{
    puts(spec);
}

static void print_encoding(const struct pmus *pmus, const char *spec)
{
    g_autoptr(GError) error = NULL;
    struct event event;

    event_init(&event);
    if (libpfm_resolve(pmus, spec, &event, &error)) {
        const struct encoding *first = &g_array_index(event.encodings, struct encoding, 0);
        const struct pmu *pmu = pmus->all->pdata[first->pmu];
        g_autofree char *family = pmu_family(pmu->name);

        printf("%s %s 0x%" PRIx64 " 0x%" PRIx64 " 0x%" PRIx64 "\n", spec, family, first->config[0],
               first->config[1], first->config[2]);
    } else {
        printf("%s - %s\n", spec, error ? error->message : "unknown");
    }
    event_clear(&event);
}

int main(int argc, char **argv)
{
    char line[256];

    if (argc > 1) {
        if (!g_str_equal(argv[1], "--list"))
            return EXIT_FAILURE;
        libpfm_list(false, print_name, NULL);
        libpfm_list(true, print_name, NULL);
        return EXIT_SUCCESS;
    }

    struct pmus *pmus = pmus_scan("");
    while (fgets(line, sizeof(line), stdin))
        print_encoding(pmus, g_strchomp(line));
    pmus_free(pmus);
    return EXIT_SUCCESS;
}
