#include "perf/members.h"

#include "perf/arm.h"

static bool is_member(const struct pmus *pmus, const struct encoding *encoding, GError **error)
{
    const struct pmu *pmu = pmus->all->pdata[encoding->pmu];

    if (pmu->fault)
        return fail(error, ERROR_UNSUPPORTED, "%s: %s", pmu->name, pmu->fault);
    return arm_check(pmus, encoding, error);
}

bool members_select(const struct pmus *pmus, struct event *event, GError **error)
{
    g_autoptr(GError) problem = NULL;

    for (unsigned i = 0; i < event->encodings->len;) {
        const struct encoding *encoding = &g_array_index(event->encodings, struct encoding, i);

        if (is_member(pmus, encoding, problem ? NULL : &problem))
            i++;
        else
            g_array_remove_index(event->encodings, i);
    }
    return event->encodings->len || !problem || fail_from(error, &problem);
}
