#include "fuzz.h"
#include "sources/bandwidth/population.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct plan *plan = plan_placeholder();
    struct population population;
    struct smbios smbios;
    g_autoptr(GError) error = NULL;

    g_array_set_size(plan->topology->cpus, 1);
    g_strlcpy(plan->topology->processor.brand, "E5-2680", sizeof(plan->topology->processor.brand));
    smbios_parse(&smbios, data, size);
    if (population_find(plan, &smbios, &population, &error)) {
        g_assert_true(population.rate && population.channels->len == 1);
        g_array_unref(population.channels);
    } else {
        g_assert_true(g_str_is_ascii(error->message) && !strchr(error->message, '\n'));
    }
    smbios_clear(&smbios);
    plan_free(plan);
    return 0;
}
