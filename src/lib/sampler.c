#include "lib/sampler.h"

#include "lib/host.h"
#include "lib/loader.h"
#include "util/each.h"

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
struct sample_stream {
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
    GArray *streams;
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

void profile_init(struct profile *profile, struct journal *journal)
{
    *profile = (struct profile){ .journal = journal,
                                 .sites = g_hash_table_new(site_hash, site_equal),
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

static void add_stream(struct sampler *sampler, struct evsel *evsel,
                       const struct encoding *encoding, struct sample_stream stream, int epoll)
{
    stream.period = sampler->jitter ? draw_period(sampler->profile->random, stream.asked_period)
                                    : stream.asked_period;

    const struct perf_event_attr attr = {
        .sample_period = stream.period,
        .sample_type = SAMPLE_TYPE,
        .wakeup_events = sampler->jitter ? SAMPLES_PER_PERIOD : RING_SIZE / SAMPLE_SIZE / 8,
    };
    stream.fd = evsel_open_ring(evsel, encoding, attr, &stream.ring, RING_SIZE);
    if (stream.fd < 0)
        return;
    /* By edge: the event of a thread that has gone is ready for good. */
    epoll_ctl(epoll, EPOLL_CTL_ADD, stream.fd, &(struct epoll_event){ EPOLLIN | EPOLLET, { 0 } });
    g_array_append_val(sampler->streams, stream);
}

static void refresh(void *modules)
{
    modules_refresh(modules);
}

struct sampler *sampler_new(struct setup *setup, struct profile *profile, int epoll)
{
    struct sampler *sampler = g_new(struct sampler, 1);

    *sampler = (struct sampler){ profile, setup->jitter, SAMPLED_OUTSIDE,
                                 g_array_new(FALSE, FALSE, sizeof(struct sample_stream)) };
    loader_hold(refresh, &profile->modules);
    for (uint32_t event = 0; event < setup->sampled_count; event++) {
        struct evsel *evsel = &setup->sampled[event];
        const struct sample_stream stream = { .event = event,
                                              .asked_period = evsel->period,
                                              .unloads = profile->modules.unloads };

        for_each_item(const struct encoding, encoding, evsel->event.encodings)
            add_stream(sampler, evsel, encoding, stream, epoll);
    }
    for_each_item(const struct sample_stream, stream, sampler->streams)
        ioctl(stream->fd, PERF_EVENT_IOC_ENABLE, 0);
    return sampler;
}

bool sampler_has_samples(const struct sampler *sampler)
{
    for_each_item(const struct sample_stream, stream, sampler->streams)
        if (shared_load(stream->ring.control->data_head) !=
            shared_load(stream->ring.control->data_tail))
            return true;
    return false;
}

void sampler_charge_to(struct sampler *sampler, uint32_t region)
{
    shared_store(sampler->region, region);
}

/* False if the journal has no room for the module of that number. */
static bool record_modules(struct profile *profile, unsigned number)
{
    for (; profile->recorded_modules < number; profile->recorded_modules++) {
        const struct module *module = profile->modules.all->pdata[profile->recorded_modules];
        g_autoptr(GString) texts = g_string_new(module->path);

        g_string_append(g_string_append_c(texts, '\0'), module->build_id);
        if (!journal_add_text(profile->journal, RECORD_MODULE, sizeof(struct module_record),
                              texts->str, texts->len))
            return false;
    }
    return true;
}

static void add_sample(struct profile *profile, const struct sample_stream *stream, uint32_t region,
                       bool in_kernel, uint64_t address)
{
    struct site key = { .region = region, .event = stream->event, .in_kernel = in_kernel };

    if (!in_kernel)
        key.module = modules_find(&profile->modules, address, stream->unloads, &key.offset);

    struct site *site = g_hash_table_lookup(profile->sites, &key);
    if (!site && g_hash_table_size(profile->sites) < SITE_LIMIT &&
        record_modules(profile, key.module) &&
        (site = journal_add(profile->journal, RECORD_SITE, sizeof(key), &key, sizeof(key))))
        g_hash_table_add(profile->sites, site);
    if (!site) {
        profile->lost[stream->event]++;
        return;
    }
    site->samples++;
    site->weight += stream->period;
}

static void drain_stream(const struct sampler *sampler, struct sample_stream *stream)
{
    struct profile *profile = sampler->profile;
    const bool full = stream->ring.head - stream->ring.tail + 2 * SAMPLE_SIZE > stream->ring.size;
    /* The thread changes this only when it has seen an empty ring, so it fits all that we took. */
    const uint32_t region = shared_load(sampler->region);
    const struct perf_event_header *record;
    struct ring_sample sample;
    uint64_t scratch[8];

    modules_refresh(&profile->modules);
    while ((record = ring_next(&stream->ring, scratch, sizeof(scratch)))) {
        if (ring_lost(record)) {
            profile->lost[stream->event] += ring_lost(record) - stream->loss_assumed;
            stream->loss_assumed = false;
        }
        profile->throttled[stream->event] += record->type == PERF_RECORD_THROTTLE;
        if (!ring_parse_sample(record, SAMPLE_TYPE, &sample))
            continue;
        stream->taken++;
        if (region != SAMPLED_WARM_UP)
            add_sample(profile, stream, region,
                       (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER,
                       sample.address);
    }
    ring_release(&stream->ring);
    stream->unloads = profile->modules.unloads;

    /* The kernel tells of a loss with the next sample, and there may be none. */
    profile->lost[stream->event] += full && !stream->loss_assumed;
    stream->loss_assumed |= full;
}

void sampler_drain(struct sampler *sampler)
{
    if (!sampler)
        return;
    for_each_item(struct sample_stream, stream, sampler->streams) {
        if (ring_refresh(&stream->ring))
            drain_stream(sampler, stream);
        if (!sampler->jitter || stream->taken < SAMPLES_PER_PERIOD ||
            !descriptor_is_ours(stream->fd))
            continue;

        uint64_t period = draw_period(sampler->profile->random, stream->asked_period);
        if (ioctl(stream->fd, PERF_EVENT_IOC_PERIOD, &period) == 0)
            stream->period = period;
        stream->taken = 0;
    }
}

static void drain(void *sampler)
{
    sampler_drain(sampler);
}

void sampler_drain_own(struct sampler *sampler)
{
    loader_hold(drain, sampler);
}

void sampler_free(struct sampler *sampler)
{
    if (!sampler)
        return;
    sampler_drain_own(sampler);
    for_each_item(struct sample_stream, stream, sampler->streams) {
        ring_unmap(&stream->ring);
        descriptor_close(stream->fd);
    }
    g_array_unref(sampler->streams);
    g_free(sampler);
}
