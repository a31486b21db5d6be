#include "pmda/setback.h"

#include "pmda/log.h"

static void on_retry(void *context)
{
    ((struct source_context *)context)->wants_plan = true;
}

struct setback setback_for(struct source_context *context, const char *source)
{
    return (struct setback){ .context = context,
                             .source = source,
                             .retry = { on_retry, context, NEVER },
                             .backoff = { SECOND, 600 * SECOND } };
}

void setback_note(struct setback *setback, const char *cause)
{
    const uint64_t now = clock_now();

    if (g_strcmp0(setback->cause, cause) != 0)
        log_line(LOG_ERR, "%s: %s", setback->source, cause);
    g_free(setback->cause);
    setback->cause = g_strdup(cause);
    if (now - setback->noted_at > setback->backoff.delay + HELPER_STUCK_AFTER)
        setback->backoff.delay = 0;
    setback->noted_at = now;
    loop_set_timer(setback->context->loop, &setback->retry, backoff_next(&setback->backoff));
}

void setback_cancel(struct setback *setback)
{
    loop_set_timer(setback->context->loop, &setback->retry, NEVER);
}

void setback_forget(struct setback *setback)
{
    g_clear_pointer(&setback->cause, g_free);
}
