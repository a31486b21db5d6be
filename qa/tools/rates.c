/*
 * rates [-t SECONDS] [-e MILLISECONDS] [-c CLIENTS] METRIC...: a PCP client that watches counters,
 * and prints for each instance that ever had a value METRIC INSTANCE RATE FALLS GAPS PEAK RATE is
 * from the first fetch to the last, or "-" if either had no value or it fell. With -e it also
 * fetches in between: FALLS counts values below an earlier one, GAPS fetches with no value, and
 * PEAK is the highest rate over any stretch of half a second. It says "watching" on standard error
 * once it has begun; SIGTERM ends it early. With -c, each fetch in between is made once by every
 * client.
 */
#include "../lib/client.h"
#include "util/clock.h"
#include "util/each.h"

#include <signal.h>
#include <stdbool.h>

#define STRETCH (500 * MILLISECOND)
#define BRACKET_TRIES 12

struct track {
    const char *metric;
    char *instance;
    uint64_t first, last, at_stretch;
    uint64_t stretch_began;
    unsigned seen, falls, last_fetch;
    bool in_first;
    double peak;
};

struct watcher {
    struct client client;
    GHashTable *by_key;
    GPtrArray *tracks;
    unsigned fetches;
};

static struct track *track_of(struct watcher *watcher, int metric, int instance)
{
    g_autofree char *key = g_strdup_printf("%d %d", metric, instance);
    struct track *track = g_hash_table_lookup(watcher->by_key, key);

    if (!track) {
        track = g_new0(struct track, 1);
        track->metric = watcher->client.names[metric];
        track->instance = "-";
        pmNameInDom(watcher->client.descriptors[metric].indom, instance, &track->instance);
        g_hash_table_insert(watcher->by_key, g_steal_pointer(&key), track);
        g_ptr_array_add(watcher->tracks, track);
    }
    return track;
}

static void note(struct track *track, uint64_t value, uint64_t now, unsigned fetch)
{
    if (!track->seen++) {
        track->first = track->at_stretch = value;
        track->stretch_began = now;
        track->in_first = fetch == 1;
    }
    if (value < track->last) {
        track->falls++;
        track->at_stretch = value;
        track->stretch_began = now;
    }
    track->last = value;
    track->last_fetch = fetch;
    if (now - track->stretch_began >= STRETCH) {
        track->peak = MAX(track->peak, (double)(value - track->at_stretch) * SECOND /
                                           (double)(now - track->stretch_began));
        track->at_stretch = value;
        track->stretch_began = now;
    }
}

static int count_values(const pmResult *result)
{
    int count = 0;

    for (int metric = 0; result && metric < result->numpmid; metric++)
        count += MAX(result->vset[metric]->numval, 0);
    return count;
}

/* Of the fullest of several fetches it keeps the quickest, whose moment is best known. Returns that
 * moment. */
static uint64_t sample(struct watcher *watcher, unsigned tries)
{
    uint64_t quickest = NEVER;
    uint64_t moment = 0;
    pmResult *kept = NULL;

    while (tries--) {
        const uint64_t before = clock_now();
        pmResult *result = client_fetch(&watcher->client);
        const uint64_t took = clock_now() - before;
        const int more = count_values(result) - count_values(kept);

        /* The first fetch after a gap has no value, and is the quicker for it. */
        if (more > 0 || (more == 0 && took < quickest)) {
            pmResult *slower = kept;

            kept = result;
            result = slower;
            quickest = took;
            moment = before + took / 2;
        }
        if (result)
            pmFreeResult(result);
    }
    watcher->fetches++;
    for (int metric = 0; kept && metric < kept->numpmid; metric++) {
        const pmValueSet *set = kept->vset[metric];

        for (int i = 0; i < set->numval; i++) {
            pmAtomValue value;

            pmExtractValue(set->valfmt, &set->vlist[i], watcher->client.descriptors[metric].type,
                           &value, PM_TYPE_U64);
            note(track_of(watcher, metric, set->vlist[i].inst), value.ull, moment,
                 watcher->fetches);
        }
    }
    pmFreeResult(kept);
    return moment;
}

int main(int argc, char **argv)
{
    double seconds = 2;
    int every = 0;
    int clients = 1;
    sigset_t ending;
    const GOptionEntry options[] = {
        { "time", 't', 0, G_OPTION_ARG_DOUBLE, &seconds, "How long", "SECONDS" },
        { "every", 'e', 0, G_OPTION_ARG_INT, &every, "How often", "MILLISECONDS" },
        { "clients", 'c', 0, G_OPTION_ARG_INT, &clients, "How many connections", "CLIENTS" },
        { 0 },
    };
    struct watcher watcher = { .by_key = g_hash_table_new(g_str_hash, g_str_equal),
                               .tracks = g_ptr_array_new() };

    client_options(&argc, &argv, options);
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    sigprocmask(SIG_BLOCK, &ending, NULL);

    g_autofree int *contexts = g_new(int, (size_t)clients);
    for (int i = 0; i < clients; i++)
        contexts[i] = client_connect();
    client_look_up(&watcher.client, argv + 1);

    const uint64_t start = sample(&watcher, BRACKET_TRIES);
    fputs("watching\n", stderr);

    const struct timespec rest = { every / 1000, (every ?: 50) % 1000 * 1000000L };
    while ((double)(clock_now() - start) < seconds * SECOND &&
           sigtimedwait(&ending, NULL, &rest) < 0) {
        for (int i = 0; every && i < clients; i++) {
            pmUseContext(contexts[i]);
            sample(&watcher, 1);
        }
    }

    const double elapsed = (double)(sample(&watcher, BRACKET_TRIES) - start) / SECOND;
    for_each_pointer(const struct track, track, watcher.tracks) {
        printf("%s %s ", track->metric, track->instance);
        if (track->in_first && track->last_fetch == watcher.fetches && !track->falls)
            printf("%.0f", (double)(track->last - track->first) / elapsed);
        else
            putchar('-');
        printf(" %u %u %.0f\n", track->falls, watcher.fetches - track->seen, track->peak);
    }
    return EXIT_SUCCESS;
}
