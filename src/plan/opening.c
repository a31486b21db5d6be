#include "plan/opening.h"

#include "util/descriptors.h"

#include <errno.h>

static const struct encoding forbidden;

static const struct encoding *allowed_encoding(const struct plan *plan, struct encoding_id id,
                                               unsigned cpu)
{
    if (!plan || id.event >= plan->events->len)
        return &forbidden;

    const struct planned_event *event = plan->events->pdata[id.event];
    if (id.encoding >= event->event.encodings->len)
        return &forbidden;

    const struct encoding *encoding =
        &g_array_index(event->event.encodings, struct encoding, id.encoding);
    return plan_counts_on(plan, encoding, cpu) ? encoding : &forbidden;
}

static int open_member(void *cpu, const struct encoding *encoding, int leader)
{
    return encoding == &forbidden ? -EPERM : open_counter(encoding, GPOINTER_TO_UINT(cpu), leader);
}

void open_group(const struct plan *plan, const struct open_request *request,
                struct open_result *result)
{
    const struct member_opener opener = { open_member, close_any, NULL,
                                          GUINT_TO_POINTER(request->cpu) };
    const uint32_t count = CLAMP(request->count, 1, GROUP_LIMIT);
    const struct encoding *members[GROUP_LIMIT];

    for (uint32_t i = 0; i < count; i++)
        members[i] = allowed_encoding(plan, request->members[i], request->cpu);
    result->count = group_fill(members, count, request->size_limit, &opener, result->fds);
}

void open_result_close(const struct open_result *result, const struct group_opener *opener)
{
    for (unsigned i = result->count; i--;)
        if (result->fds[i] >= 0)
            opener->close(opener->data, result->fds[i]);
}

void close_directly(void *unused, int fd)
{
    (void)unused;
    close(fd);
}
