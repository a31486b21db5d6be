#include "cli/check.h"

#include "sources/vmware/guest.h"

static void print_outcome(const char *source, const struct outcome *outcome)
{
    check_print_source(source, outcome->state, outcome->reason);
}

void check_vmware(const struct dry_run *run)
{
    const uint64_t round = 1;
    struct loop *loop = loop_new(); /* never run, so nothing is tried twice */
    struct guest *guest = guest_new(loop);

    guest_configure(guest, run->plan->presets);
    print_outcome("vmware", &guest_statistics(guest, round)->outcome);
    print_outcome("pseudo", &guest_pseudo_counters(guest, round)->outcome);
    guest_free(guest);
    loop_free(loop);
}
