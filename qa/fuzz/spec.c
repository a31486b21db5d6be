/* SPECs against a machine with every kind of PMU. */
#include "../unit/machine.h"
#include "fuzz.h"
#include "perf/resolver.h"

#include <stdlib.h>

static struct machine machine;

static void remove_machine(void)
{
    machine_remove(&machine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct resolver *resolver;
    g_autofree char *spec = g_strndup((const char *)data, size);
    g_autoptr(GError) error = NULL;
    struct event event;

    if (!resolver) {
        machine = machine_new(1, 1, 0, "");
        atexit(remove_machine);
        machine_add_pmu(&machine, "cpu", "format/event=config:0-7 events/slots=event=0x4");
        machine_add_pmu(&machine, "uncore_imc_0",
                        "cpumask=0 format/chip=config1:4-7,60 events/rd=chip=? events/rd.unit=MiB");
        machine_putf(&machine, "7", "sys/kernel/tracing/events/sched/wake/id");
        resolver = resolver_new(pmus_scan(machine.root), VENDOR_WAIT);
    }
    event_init(&event);

    const bool resolved = resolver_resolve(resolver, spec, &event, &error);
    g_assert_true(resolved == !error && resolved == (event.encodings->len > 0));
    event_clear(&event);
    return 0;
}
