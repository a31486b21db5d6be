#include "cli/check.h"

void check_vmware(const struct trial *trial)
{
    (void)trial;
}
