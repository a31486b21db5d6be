#include "sources/regions/reader.h"

#include "perf/generic.h"
#include "plan/builtins.h"
#include "util/clock.h"
#include "util/each.h"
#include "util/escape.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define RETRY_AFTER (10 * SECOND)

/*
 * Reading a page that the client never wrote allocates it, at the agent's cost, for as long as the
 * client keeps the file. So reading stops at the first empty name or row, and the second seal
 * keeps holes from being punched in what was written.
 */
#define NEEDED_SEALS (F_SEAL_SHRINK | F_SEAL_FUTURE_WRITE)

struct column {
    char *spec; /* encoded */
    unsigned preset;
    fixed_point scale;
    bool repeated; /* an earlier column has the same event */
};

/* One of the process's names. A pointer is NULL where a limit refused. */
struct holding {
    struct region_total *region;
    uint64_t lacking;     /* the events whose `lacking` we have raised */
    bool unread;          /* likewise for the region's `unread` */
    uint64_t whole_until; /* when it last had neither */
    struct event_total *events[];
};

struct reader {
    const struct layout *memory;
    struct account *account;
    char *program; /* encoded */
    unsigned event_count;
    struct column columns[LAYOUT_EVENT_LIMIT];
    bool user_only;
    GPtrArray *holdings;
    GArray *seen; /* each row, as far as the totals have it */
    size_t charged;
    bool over_budget;
    uint64_t updated_at, updated_before;
    uint64_t retry_at; /* NEVER unless a holding has a gap */
};

const struct layout *layout_map(int fd, GError **error)
{
    /* First, since it cannot block. Huge pages can be sealed too, but reading them may fault. */
    const int seals = fcntl(fd, F_GET_SEALS);
    struct statfs filesystem;
    struct stat file;

    if (seals < 0 || (seals & NEEDED_SEALS) != NEEDED_SEALS || fstatfs(fd, &filesystem) != 0 ||
        filesystem.f_type != TMPFS_MAGIC || fstat(fd, &file) != 0 ||
        file.st_size != sizeof(struct layout))
        return fail_with(NULL, error, ERROR_INVALID, "regions need a sealed memfd of %zu bytes",
                         sizeof(struct layout));

    void *memory = mmap(NULL, sizeof(struct layout), PROT_READ, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return fail_with(NULL, error, ERROR_FAILED, "cannot map the regions: %s",
                         g_strerror(errno));
    /* A child of the agent would keep it after the client has gone; a core dump would fill it. */
    madvise(memory, sizeof(struct layout), MADV_DONTFORK);
    madvise(memory, sizeof(struct layout), MADV_DONTDUMP);
    return memory;
}

void layout_unmap(const struct layout *memory)
{
    munmap((void *)memory, sizeof(*memory));
}

static void copy_text(char copy[LAYOUT_TEXT_SIZE], const char shared[LAYOUT_TEXT_SIZE])
{
    memcpy(copy, shared, LAYOUT_TEXT_SIZE);
    copy[LAYOUT_TEXT_SIZE - 1] = '\0';
}

static char *encoded(const char shared[LAYOUT_TEXT_SIZE])
{
    GString *out = g_string_new(NULL);
    char text[LAYOUT_TEXT_SIZE];

    copy_text(text, shared);
    escape_append(out, text, strlen(text));
    return g_string_free(out, FALSE);
}

static unsigned preset_of(const char *spec)
{
    struct encoding own;
    struct encoding other;
    const bool generic = generic_find(spec, &own);

    for (const struct builtin_event *event = builtin_events; event->name; event++)
        if (event->id < NOT_A_PRESET &&
            (generic ? generic_find(event->spec, &other) && own.type == other.type &&
                           own.config[0] == other.config[0]
                     : g_str_equal(spec, event->spec) || g_str_equal(spec, event->name)))
            return event->id;
    return NOT_A_PRESET;
}

static bool add_column(struct reader *reader, const struct layout_event *shared)
{
    struct column *column = &reader->columns[reader->event_count];
    char spec[LAYOUT_TEXT_SIZE];
    double scale;

    __atomic_load(&shared->scale, &scale, __ATOMIC_RELAXED);
    if (!scale_is_valid(scale))
        return false;
    copy_text(spec, shared->spec);
    *column = (struct column){ encoded(spec), preset_of(spec), fixed_point_from(scale) };
    for (const struct column *earlier = reader->columns; earlier < column; earlier++)
        column->repeated |=
            earlier->preset == column->preset &&
            (column->preset != NOT_A_PRESET || g_str_equal(earlier->spec, column->spec));
    reader->user_only |= shared->user_only != 0;
    reader->event_count++;
    return true;
}

struct reader *reader_new(const struct layout *memory, struct account *account, GError **error)
{
    const uint64_t event_count = shared_load(memory->header.event_count);
    const uint64_t version = shared_load(memory->header.version);

    if ((version != LAYOUT_VERSION && version != LAYOUT_FIRST_VERSION) ||
        event_count > LAYOUT_EVENT_LIMIT)
        return fail_with(NULL, error, ERROR_INVALID,
                         "the agent does not know this version of libhwperf");

    struct reader *reader = g_new(struct reader, 1);

    *reader = (struct reader){
        .memory = memory,
        .account = account,
        .program = encoded(memory->header.program),
        .holdings = g_ptr_array_new_with_free_func(g_free),
        .seen = g_array_new(FALSE, TRUE, (unsigned)row_size(event_count)),
        .retry_at = NEVER,
    };
    while (reader->event_count < event_count) {
        if (!add_column(reader, &memory->header.events[reader->event_count])) {
            error_set(error, ERROR_INVALID, "an event's scale is out of range");
            reader_free(reader);
            return NULL;
        }
    }
    return reader;
}

/* Asks for whatever the holding lacks. */
static void fill(struct reader *reader, unsigned index, uint64_t now)
{
    struct holding *holding = reader->holdings->pdata[index];

    if (!holding->region) {
        g_autofree char *region = encoded(reader->memory->names[index]);
        g_autofree char *name = g_strconcat(reader->program, "/", region, NULL);

        holding->region = region_hold(reader->account, name, now);
    }

    bool whole = holding->region != NULL;
    for (unsigned i = 0; holding->region && i < reader->event_count; i++) {
        const struct column *column = &reader->columns[i];

        if (!holding->events[i] && !column->repeated)
            holding->events[i] = region_event(holding->region, column->spec, column->preset, now);
        whole &= holding->events[i] || column->repeated;
    }
    if (!whole)
        reader->retry_at = MIN(reader->retry_at, now + RETRY_AFTER);
}

/* Call before the holding comes to lack something. */
static void note_shortfall(const struct reader *reader, struct holding *holding)
{
    if (!holding->lacking && !holding->unread)
        holding->whole_until = reader->updated_before;
}

static void mark_unread(const struct reader *reader, struct holding *holding, bool unread)
{
    if (!holding->region || holding->unread == unread)
        return;
    note_shortfall(reader, holding);
    holding->unread = unread;
    holding->region->unread += unread ? 1 : -1U;
}

/* Makes room for new names and rows, all or none. */
static bool grow(struct reader *reader, uint64_t now)
{
    const size_t size = row_size(reader->event_count);
    const size_t holding_size = sizeof(struct holding) + reader->event_count * sizeof(void *);
    /* Rows first: the names that they refer to were published before them. */
    const uint64_t claimed_rows = shared_load(reader->memory->row_count);
    const uint64_t claimed_names = shared_load(reader->memory->name_count);
    const size_t rows = CLAMP(claimed_rows, reader->seen->len, LAYOUT_ROW_BYTES / size);
    const size_t names = CLAMP(claimed_names, reader->holdings->len, LAYOUT_NAME_LIMIT);
    const size_t bytes = rows * size + names * (LAYOUT_TEXT_SIZE + holding_size);

    if (bytes > reader->charged && !account_charge(reader->account, bytes - reader->charged, now))
        return false;
    reader->charged = MAX(reader->charged, bytes); /* a client can take names back */
    g_array_set_size(reader->seen, (unsigned)rows);
    while (reader->holdings->len < names && *reader->memory->names[reader->holdings->len]) {
        g_ptr_array_add(reader->holdings, g_malloc0(holding_size));
        fill(reader, reader->holdings->len - 1, now);
    }
    return true;
}

/* How far a sum has grown. One that fell is left out until it is back. */
static uint64_t advance_to(uint64_t *seen, uint64_t value)
{
    const uint64_t change = value > *seen ? value - *seen : 0;

    *seen += change;
    return change;
}

static uint64_t advance(uint64_t *seen, const uint64_t *shared)
{
    return advance_to(seen, shared_load(*shared));
}

static void add_reading(const struct reader *reader, const struct holding *holding,
                        enum extent extent, uint64_t *seen, const uint64_t *shared)
{
    const uint64_t now = reader->updated_at + (uint64_t)shared_load(reader->memory->clock_offset);

    holding->region->time[extent] += advance_to(seen, running_time(shared_load(*shared), now));
    for (unsigned i = 0; i < reader->event_count; i++) {
        const size_t at = reading_offset(i);
        uint64_t change[EVENT_WORDS];

        if (!holding->events[i])
            continue;

        const struct interval earlier = interval_from(seen + at);
        for (unsigned word = 0; word < EVENT_WORDS; word++)
            change[word] = advance(&seen[at + word], &shared[at + word]);
        event_total_add(holding->events[i], extent, earlier, interval_from(change),
                        reader->columns[i].scale, reader->updated_at);
    }
}

static void add_row(const struct reader *reader, struct row *seen, const struct row *shared)
{
    const uint64_t number = seen->region ?: shared_load(shared->region);

    if (number - 1 >= reader->holdings->len)
        return;

    struct holding *holding = reader->holdings->pdata[number - 1];
    if (!holding->region)
        return;
    seen->region = number;
    holding->region->calls += advance(&seen->calls, &shared->calls);
    holding->region->mismatches += advance(&seen->mismatches, &shared->mismatches);
    holding->region->user_only |= reader->user_only;
    for (enum extent extent = 0; extent < EXTENT_COUNT; extent++) {
        const size_t at = extent * reading_offset(reader->event_count);

        add_reading(reader, holding, extent, seen->sums + at, shared->sums + at);
    }

    const uint64_t uncounted = shared_load(shared->uncounted);
    note_shortfall(reader, holding);
    for (unsigned i = 0; i < reader->event_count; i++) {
        const uint64_t bit = UINT64_C(1) << i;

        if (!holding->events[i])
            continue;
        holding->events[i]->counted |= !(uncounted & bit);
        holding->events[i]->lacking += (uncounted & ~holding->lacking & bit) != 0;
        holding->lacking |= uncounted & bit;
    }
}

void reader_update(struct reader *reader, uint64_t now)
{
    const size_t size = row_size(reader->event_count);
    const bool retrying = now >= reader->retry_at;
    const bool was_over_budget = reader->over_budget;

    reader->updated_before = reader->updated_at ?: now;
    reader->updated_at = now;
    if (retrying)
        reader->retry_at = NEVER;
    for (unsigned i = 0; retrying && i < reader->holdings->len; i++)
        fill(reader, i, now);
    reader->over_budget = !grow(reader, now);
    if (reader->over_budget || was_over_budget)
        for_each_pointer(struct holding, holding, reader->holdings)
            mark_unread(reader, holding, reader->over_budget);

    for (size_t at = 0; at < reader->seen->len * size; at += size) {
        struct row *seen = (void *)(reader->seen->data + at);
        const struct row *shared = (const void *)(reader->memory->rows + at);

        if (!shared_load(shared->region))
            break;
        if (retrying || !seen->region || time_is_running(shared_load(*shared->sums)) ||
            shared_load(shared->calls) > seen->calls ||
            shared_load(shared->mismatches) > seen->mismatches)
            add_row(reader, seen, shared);
    }
}

bool reader_is_limited(const struct reader *reader)
{
    return reader->over_budget || reader->retry_at != NEVER;
}

/* The totals get values again, but what this process failed to add is missing from them. */
static void let_go(const struct reader *reader, struct holding *holding)
{
    for (unsigned i = 0; i < reader->event_count; i++) {
        if (!(holding->lacking >> i & 1))
            continue;
        holding->events[i]->lacking--;
        if (holding->events[i]->counted)
            event_total_restart(holding->events[i], holding->whole_until, reader->updated_at);
    }
    if (holding->unread)
        region_restart(holding->region, holding->whole_until, reader->updated_at);
    mark_unread(reader, holding, false);
    if (holding->region)
        region_release(holding->region);
}

void reader_free(struct reader *reader)
{
    for_each_pointer(struct holding, holding, reader->holdings)
        let_go(reader, holding);
    for (unsigned i = 0; i < reader->event_count; i++)
        g_free(reader->columns[i].spec);
    account_refund(reader->account, reader->charged);
    g_ptr_array_unref(reader->holdings);
    g_array_unref(reader->seen);
    g_free(reader->program);
    g_free(reader);
}
