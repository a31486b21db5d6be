#include "cli/check.h"

bool check_sampling(const struct trial *trial)
{
    (void)trial;
    return true;
}
