/*
 * around METRIC...: one PCP client that fetches, prints "ready", waits for the end of its input,
 * and fetches again. For each value of the second fetch it prints METRIC INSTANCE BEFORE AFTER,
 * with
 * "-" for none, and then "seconds - LEAST MOST" for the time between. A fetch in which the first
 * metric has no value is repeated.
 */
#include "../lib/client.h"
#include "util/clock.h"

#include <stdio.h>

#define PATIENCE (30 * SECOND)

struct fetch {
    pmResult *result;
    uint64_t began, ended;
};

static struct fetch fetch_values(const struct client *client)
{
    for (const uint64_t deadline = clock_now() + PATIENCE;;
         g_usleep(20 * MILLISECOND / MICROSECOND)) {
        struct fetch fetch = { .began = clock_now() };

        fetch.result = client_fetch(client);
        fetch.ended = clock_now();
        if (fetch.result->vset[0]->numval > 0)
            return fetch;
        pmFreeResult(fetch.result);
        if (fetch.ended > deadline)
            client_checked(PM_ERR_VALUE, client->names[0]);
    }
}

static void print_value(const pmValueSet *values, int instance, int type)
{
    pmAtomValue value;

    for (int i = 0; i < values->numval; i++) {
        if (values->vlist[i].inst == instance &&
            pmExtractValue(values->valfmt, &values->vlist[i], type, &value, PM_TYPE_DOUBLE) >= 0) {
            printf(" %.17g", value.d);
            return;
        }
    }
    printf(" -");
}

int main(int argc, char **argv)
{
    struct client client;

    client_options(&argc, &argv, (const GOptionEntry[]){ { 0 } });
    client_connect();
    client_look_up(&client, argv + 1);

    const struct fetch before = fetch_values(&client);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;

    const struct fetch after = fetch_values(&client);
    for (int metric = 0; metric < client.count; metric++) {
        const pmValueSet *values = after.result->vset[metric];
        const pmDesc *descriptor = &client.descriptors[metric];

        for (const pmValue *value = values->vlist; value < values->vlist + values->numval;
             value++) {
            g_autofree char *name = NULL;

            if (descriptor->indom != PM_INDOM_NULL)
                pmNameInDom(descriptor->indom, value->inst, &name);
            printf("%s %s", client.names[metric], name ?: "-");
            print_value(before.result->vset[metric], value->inst, descriptor->type);
            print_value(values, value->inst, descriptor->type);
            putchar('\n');
        }
    }
    printf("seconds - %f %f\n", (double)(after.began - before.ended) / SECOND,
           (double)(after.ended - before.began) / SECOND);
    return EXIT_SUCCESS;
}
