#include "cli/check.h"
#include "cli/commands.h"

bool check_sampling(const struct dry_run *run)
{
    const struct sampling_plan *sampling = &run->plan->sampling;

    check_print_source("sampling", sampling->state, sampling->reason);
    if (sampling->state != SOURCE_FAILING)
        return true;
    command_fail("%s", sampling->reason);
    return false;
}
