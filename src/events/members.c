#include "events/members.h"

#include "events/arm.h"

bool members_select(const struct pmus *pmus, struct event *event, GError **error)
{
    g_autoptr(GError) problem = NULL;

    for (unsigned i = 0; i < event->encodings->len;) {
        const struct encoding *encoding = &g_array_index(event->encodings, struct encoding, i);

        if (arm_check(pmus, encoding, problem ? NULL : &problem))
            i++;
        else
            g_array_remove_index(event->encodings, i);
    }
    if (event->encodings->len || !problem)
        return true;
    g_propagate_error(error, g_steal_pointer(&problem));
    return false;
}
