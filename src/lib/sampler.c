#include "lib/sampler.h"

#include "lib/host.h"
#include "sampling/ring.h"
#include "util/each.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Not PERF_SAMPLE_PERIOD: with it, a software event overflows every time. */
#define SAMPLE_TYPE PERF_SAMPLE_IP
#define SAMPLE_SIZE (sizeof(struct perf_event_header) + sizeof(uint64_t))
#define RING_SIZE ((size_t)128 << 10)
#define SITE_LIMIT (1U << 22)

/* A new period drops the part of the old one that has passed, so it must not come too often. */
#define SAMPLES_PER_PERIOD 64
#define JITTER_DIVISOR 8
#define LONGEST_LOOP 1000

/* One event on one PMU. */
struct tap {
    int fd;
    struct ring ring;
    uint32_t event;
    uint64_t asked_period;
    uint64_t period;
    uint64_t taken;   /* samples with this period */
    uint64_t unloads; /* of modules, before any sample that is in the ring */
    bool loss_assumed;
};

struct sampler {
    struct profile *profile;
    bool jitter;
    uint32_t region;
    GArray *taps;
};

static unsigned site_hash(const void *data)
{
    const struct site *site = data;

    return (((unsigned)site->offset * 31 + site->module) * 8191 + site->region) * 7 + site->event;
}

static gboolean site_equal(const void *left, const void *right)
{
    const struct site *one = left;
    const struct site *other = right;

    return one->offset == other->offset && one->region == other->region &&
           one->event == other->event && one->module == other->module &&
           one->in_kernel == other->in_kernel;
}

void profile_init(struct profile *profile)
{
    *profile = (struct profile){ .sites = g_hash_table_new(site_hash, site_equal),
                                 .random = g_rand_new() };
    modules_init(&profile->modules);
}

static bool has_small_factor(uint64_t number)
{
    for (uint64_t factor = 2; factor < LONGEST_LOOP && factor * factor <= number; factor++)
        if (number % factor == 0)
            return true;
    return false;
}

/* Near the period asked for, and prime to any short loop, however long it has to serve. */
static uint64_t draw_period(GRand *random, uint64_t asked)
{
    const uint64_t spread = asked / JITTER_DIVISOR;
    uint64_t period = asked - spread + (uint64_t)(g_rand_double(random) * (double)(2 * spread + 1));

    while (has_small_factor(period))
        period++;
    return period;
}

static void add_tap(struct sampler *sampler, struct choice *choice, const struct encoding *encoding,
                    struct tap tap, int epoll)
{
    tap.period = sampler->jitter ? draw_period(sampler->profile->random, tap.asked_period)
                                 : tap.asked_period;

    const struct perf_event_attr attr = {
        .sample_period = tap.period,
        .sample_type = SAMPLE_TYPE,
        .wakeup_events = sampler->jitter ? SAMPLES_PER_PERIOD : RING_SIZE / SAMPLE_SIZE / 8,
    };
    tap.fd = choice_open(encoding, attr, -1);

    const int cause = tap.fd < 0 ? errno : -ring_map(&tap.ring, tap.fd, RING_SIZE);
    if (cause) {
        choice_blame(choice, tap.fd >= 0 && cause == EPERM ? EAGAIN : cause);
        descriptor_close(tap.fd);
        return;
    }
    /* By edge: the event of a thread that has gone is ready for good. */
    epoll_ctl(epoll, EPOLL_CTL_ADD, tap.fd, &(struct epoll_event){ EPOLLIN | EPOLLET, { 0 } });
    g_array_append_val(sampler->taps, tap);
}

struct sampler *sampler_new(struct setup *setup, struct profile *profile, int epoll)
{
    struct sampler *sampler = g_new(struct sampler, 1);

    *sampler = (struct sampler){ profile, setup->jitter, SAMPLED_OUTSIDE,
                                 g_array_new(FALSE, FALSE, sizeof(struct tap)) };
    modules_refresh(&profile->modules);
    for (uint32_t event = 0; event < setup->sampled_count; event++) {
        struct choice *choice = &setup->sampled[event];
        const struct tap tap = { .event = event,
                                 .asked_period = choice->period,
                                 .unloads = profile->modules.unloads };

        for_each_item(const struct encoding, encoding, choice->event.encodings)
            add_tap(sampler, choice, encoding, tap, epoll);
    }
    for_each_item(const struct tap, tap, sampler->taps)
        ioctl(tap->fd, PERF_EVENT_IOC_ENABLE, 0);
    return sampler;
}

bool sampler_has_samples(const struct sampler *sampler)
{
    for_each_item(const struct tap, tap, sampler->taps)
        if (shared_load(tap->ring.control->data_head) != shared_load(tap->ring.control->data_tail))
            return true;
    return false;
}

void sampler_charge_to(struct sampler *sampler, uint32_t region)
{
    shared_store(sampler->region, region);
}

static void add_sample(struct profile *profile, const struct tap *tap, uint32_t region,
                       bool in_kernel, uint64_t address)
{
    struct site key = { .region = region, .event = tap->event, .in_kernel = in_kernel };

    if (!in_kernel)
        key.module = modules_find(&profile->modules, address, tap->unloads, &key.offset);

    struct site *site = g_hash_table_lookup(profile->sites, &key);
    if (!site && g_hash_table_size(profile->sites) < SITE_LIMIT &&
        (site = g_try_new(struct site, 1))) {
        *site = key;
        g_hash_table_add(profile->sites, site);
    }
    if (!site) {
        profile->lost[tap->event]++;
        return;
    }
    site->samples++;
    site->weight += tap->period;
}

static void drain_tap(const struct sampler *sampler, struct tap *tap)
{
    struct profile *profile = sampler->profile;
    const bool full = tap->ring.head - tap->ring.tail + 2 * SAMPLE_SIZE > tap->ring.size;
    /* The thread changes this only when it has seen an empty ring, so it fits all that we took. */
    const uint32_t region = shared_load(sampler->region);
    const struct perf_event_header *record;
    struct ring_sample sample;
    uint64_t scratch[8];

    modules_refresh(&profile->modules);
    while ((record = ring_next(&tap->ring, scratch, sizeof(scratch)))) {
        if (ring_lost(record)) {
            profile->lost[tap->event] += ring_lost(record) - tap->loss_assumed;
            tap->loss_assumed = false;
        }
        profile->throttled[tap->event] += record->type == PERF_RECORD_THROTTLE;
        if (!ring_parse_sample(record, SAMPLE_TYPE, &sample))
            continue;
        tap->taken++;
        if (region != SAMPLED_WARM_UP)
            add_sample(profile, tap, region,
                       (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER,
                       sample.address);
    }
    ring_release(&tap->ring);
    tap->unloads = profile->modules.unloads;

    /* The kernel tells of a loss with the next sample, and there may be none. */
    profile->lost[tap->event] += full && !tap->loss_assumed;
    tap->loss_assumed |= full;
}

void sampler_drain(struct sampler *sampler)
{
    if (!sampler)
        return;
    for_each_item(struct tap, tap, sampler->taps) {
        if (ring_refresh(&tap->ring))
            drain_tap(sampler, tap);
        if (!sampler->jitter || tap->taken < SAMPLES_PER_PERIOD || !descriptor_is_ours(tap->fd))
            continue;

        uint64_t period = draw_period(sampler->profile->random, tap->asked_period);
        if (ioctl(tap->fd, PERF_EVENT_IOC_PERIOD, &period) == 0)
            tap->period = period;
        tap->taken = 0;
    }
}

void sampler_free(struct sampler *sampler)
{
    if (!sampler)
        return;
    sampler_drain(sampler);
    for_each_item(struct tap, tap, sampler->taps) {
        ring_unmap(&tap->ring);
        descriptor_close(tap->fd);
    }
    g_array_unref(sampler->taps);
    g_free(sampler);
}
