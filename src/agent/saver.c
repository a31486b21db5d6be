#include "agent/saver.h"

#include "util/backoff.h"

struct saver {
    struct source_context *context;
    struct identifiers_sync *sync; /* while one is under way */
    bool is_wanted_again;
    struct timer retry;
    struct backoff backoff;
};

static void work(void *saver)
{
    identifiers_sync_run(((struct saver *)saver)->sync);
}

static void on_done(void *data)
{
    struct saver *saver = data;
    struct source_context *context = saver->context;

    context->wants_plan |=
        identifiers_sync_end(context->identifiers, g_steal_pointer(&saver->sync));
    if (!identifiers_should_retry(context->identifiers))
        saver->backoff.delay = 0;
    else if (!saver->is_wanted_again)
        loop_set_timer(context->loop, &saver->retry, backoff_next(&saver->backoff));
    if (saver->is_wanted_again)
        saver_start(saver);
}

static void on_retry(void *saver)
{
    saver_start(saver);
}

struct saver *saver_new(struct source_context *context)
{
    struct saver *saver = g_new(struct saver, 1);

    *saver = (struct saver){ context, .retry = { on_retry, saver, NEVER },
                             .backoff = { SECOND, 10 * SECOND } };
    return saver;
}

void saver_free(struct saver *saver)
{
    loop_set_timer(saver->context->loop, &saver->retry, NEVER);
    g_free(saver);
}

void saver_start(struct saver *saver)
{
    saver->is_wanted_again = saver->sync != NULL;
    if (saver->sync)
        return;
    loop_set_timer(saver->context->loop, &saver->retry, NEVER);
    saver->sync = identifiers_sync_begin(saver->context->identifiers);
    task_start(saver->context->tasks, work, on_done, saver);
}
