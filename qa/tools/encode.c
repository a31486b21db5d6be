/*
 * encode: prints "SPEC PMU CONFIG CONFIG1 CONFIG2" for each libpfm name on standard input, or
 * "SPEC - REASON" if hwperf refuses it. encode --list: prints this machine's libpfm names.
 * encode --any: takes any SPEC, prints a line for each PMU, and adds CONFIG3 EXCLUDE SCALE UNIT.
 */
#include "perf/libpfm.h"
#include "perf/resolver.h"
#include "util/each.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_name(const struct catalog_entry *entry, G_GNUC_UNUSED void *data)
{
    puts(entry->spec);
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

static void print_each(struct resolver *resolver, const char *spec)
{
    g_autoptr(GError) error = NULL;
    struct event event;

    event_init(&event);
    if (!resolver_resolve(resolver, spec, &event, &error))
        printf("%s - %s: %s\n", spec,
               error->code == ERROR_INVALID  ? "invalid"
               : error->code == ERROR_FAILED ? "failed"
                                             : "unsupported",
               error->message);
    for_each_item(const struct encoding, encoding, event.encodings)
        printf("%s %u 0x%" PRIx64 " 0x%" PRIx64 " 0x%" PRIx64 " 0x%" PRIx64 " %u %g %s\n", spec,
               encoding->type, encoding->config[0], encoding->config[1], encoding->config[2],
               encoding->config[3], encoding->exclude, encoding->scale,
               unit_name(event.shape.unit));
    event_clear(&event);
}

static void encode_any(void)
{
    g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func(g_free);
    struct pmus *pmus = pmus_scan("");
    struct resolver *resolver = resolver_new(pmus, VENDOR_WAIT);
    char line[256];

    while (fgets(line, sizeof(line), stdin)) {
        g_ptr_array_add(specs, g_strdup(g_strchomp(line)));
        resolver_expect(resolver, line);
    }
    for_each_pointer(const char, spec, specs)
        print_each(resolver, spec);
    resolver_free(resolver);
    pmus_free(pmus);
}

int main(int argc, char **argv)
{
    char line[256];

    if (argc > 1 && g_str_equal(argv[1], "--any")) {
        encode_any();
        return EXIT_SUCCESS;
    }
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
