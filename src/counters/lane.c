#include "counters/lane.h"

#include "util/clock.h"
#include "util/each.h"

#include <errno.h>

/* AMD's 48-bit uncore counters last for hours at any rate that they can reach. */
#define RENEWAL_PERIOD (3600 * SECOND)

static GPtrArray *groups_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)group_free);
}

struct lane *lane_new(enum lane_kind kind, struct round *round)
{
    struct lane *lane = g_new0(struct lane, 1);

    lane->kind = kind;
    lane->round = round;
    lane->opened = g_array_new(FALSE, FALSE, sizeof(struct open_result));
    lane->wanted = g_ptr_array_new();
    lane->groups = groups_new();
    lane->size_limit = GROUP_LIMIT;
    return lane;
}

void lane_abandon(struct lane *lane)
{
    for_each_item(const struct open_result, result, lane->opened)
        open_result_close(result, &lane->round->opener);
    g_array_set_size(lane->opened, 0);
}

void lane_free(struct lane *lane)
{
    lane_abandon(lane);
    g_array_unref(lane->opened);
    g_ptr_array_unref(lane->groups);
    g_ptr_array_unref(lane->wanted);
    g_free(lane);
}

/* Reads every group, whether or not it has been read in this round. */
static void lane_read(struct lane *lane)
{
    for_each_pointer(struct group, group, lane->groups)
        group_read(group);
}

void lane_check_alive(struct lane *lane)
{
    if (!lane->groups->len)
        return;

    /* A lane's groups die together. It takes two reads to see a clock stand still. */
    struct group *first = lane->groups->pdata[0];
    group_read(first);
    if (first->size == 1)
        group_read(first);
    if (first->dead) {
        lane_read(lane);
        lane_read(lane);
    }
}

bool lane_is_outdated(const struct lane *lane)
{
    for_each_pointer(const struct counter, counter, lane->wanted)
        if (!counter->group && counter->status != COUNTER_UNSUPPORTED)
            return true;
    for_each_pointer(const struct group, group, lane->groups)
        for (unsigned i = 0; i < group->size; i++)
            if (!group->members[i].counter)
                return true;
    return false;
}

bool lane_reconsider(struct lane *lane)
{
    const unsigned before = lane->size_limit;

    for_each_pointer(struct group, group, lane->groups) {
        /* A core has lost a counter or two to others; an uncore driver may have taken any size. */
        if (group_is_stuck(group))
            lane->size_limit =
                MIN(lane->size_limit,
                    lane->pmu_kind == PMU_UNCORE ? (group->size + 1) / 2 : group->size - 1);
        /* Every counter was taken and now some are back, so whole groups may fit again. */
        else if (group->recovered && before == 1)
            lane->size_limit = GROUP_LIMIT;
        group->recovered = false;
    }
    if (lane->size_limit != before)
        lane_abandon(lane);
    return lane->size_limit != before;
}

bool lane_tend(struct lane *lane, uint64_t now)
{
    if (lane->check_at && lane->check_at <= now) {
        lane->check_at = 0;
        lane_read(lane);
    }
    for_each_pointer(const struct group, group, lane->groups) {
        const uint64_t period = group->dead ? NEVER : share_watch_period(&group->share);

        /* On one grid, so that lanes share their wake-ups. */
        if (period != NEVER && !lane->check_at)
            lane->check_at = (now / period + 1) * period;
    }
    return lane_reconsider(lane) || (lane->renew_at && lane->renew_at <= now);
}

int lane_growth(const struct lane *lane)
{
    int growth = (int)lane->wanted->len;

    for_each_pointer(const struct group, group, lane->groups)
        growth -= (int)group->size;
    return growth;
}

static int compare_counters(const void *left, const void *right)
{
    return group_compare(&(*(struct counter *const *)left)->encoding,
                         &(*(struct counter *const *)right)->encoding);
}

static void mark_unopened(struct counter *counter, int error)
{
    const bool lacking = encoding_is_lacking(&counter->encoding, error);

    group_release(counter, lacking ? COUNTER_UNSUPPORTED : COUNTER_FAILED);
    counter->error = lacking ? ENOENT : error;
    /* With ENODEV, the CPU has gone offline since the plan was made. */
    if (!lacking && error != ENODEV)
        counter_begin_gap(counter);
}

static bool is_bundled(const struct counter *one, const struct counter *other)
{
    return group_are_bundled(&one->encoding, &other->encoding);
}

/* For one group from the wanted counters at `first` and after. */
static struct open_request request_from(const struct lane *lane, unsigned first)
{
    struct counter **candidates = (struct counter **)lane->wanted->pdata + first;
    struct open_request request = { .cpu = lane->cpu,
                                    .count = MIN(lane->wanted->len - first, GROUP_LIMIT),
                                    .size_limit = MIN(lane->size_limit,
                                                      lane->quirks.group_limit ?: GROUP_LIMIT) };

    while (first + request.count < lane->wanted->len &&
           is_bundled(candidates[request.count - 1], candidates[request.count]))
        request.count--;
    for (unsigned i = 0; i < request.count; i++)
        request.members[i] = candidates[i]->id;
    return request;
}

/* Returns whether `opened` now covers all that is wanted. */
static bool open_rest(struct lane *lane)
{
    const struct group_opener *opener = &lane->round->opener;
    unsigned first = 0;

    for_each_item(const struct open_result, result, lane->opened)
        first += result->count;
    g_ptr_array_sort(lane->wanted, compare_counters);
    while (first < lane->wanted->len) {
        const struct open_request request = request_from(lane, first);
        struct open_result result;

        if (!opener->open(opener->data, &request, &result))
            return false;
        g_array_append_val(lane->opened, result);
        first += result.count;
    }
    return true;
}

static void add_group(struct lane *lane, struct counter *const *candidates,
                      const struct open_result *result)
{
    struct counter *members[GROUP_LIMIT];
    int fds[GROUP_LIMIT];
    unsigned size = 0;

    for (unsigned i = 0; i < result->count; i++) {
        if (result->fds[i] < 0) {
            mark_unopened(candidates[i], -result->fds[i]);
            continue;
        }
        if (!candidates[i]->group)
            counter_start(candidates[i]);
        members[size] = candidates[i];
        fds[size++] = result->fds[i];
    }
    if (size)
        g_ptr_array_add(lane->groups, group_new(lane->round, lane->cpu, members, fds, size));
}

bool lane_reopen(struct lane *lane)
{
    if (!open_rest(lane))
        return false;

    g_autoptr(GPtrArray) old = g_steal_pointer(&lane->groups);
    struct counter **candidates = (struct counter **)lane->wanted->pdata;
    lane->groups = groups_new();
    for_each_item(const struct open_result, result, lane->opened) {
        add_group(lane, candidates, result);
        candidates += result->count;
    }
    g_array_set_size(lane->opened, 0);

    const unsigned rivals = lane->kind == LANE_SOFTWARE ? 0 : lane->groups->len;
    const struct share share = share_of(rivals, lane->turn);
    for_each_pointer(struct group, group, lane->groups) {
        group->share = share;
        group->may_split =
            lane->kind == LANE_HARDWARE &&
            !is_bundled(group->members[0].counter, group->members[group->size - 1].counter);
        group->needs_restarts = lane->quirks.stops_together;
        group_enable(group);
    }
    for_each_pointer(struct group, group, old)
        group_read(group);
    g_ptr_array_set_size(old, 0);
    if (lane->quirks.stops_together)
        lane_read(lane);
    /* On one grid, so that all lanes share a wake-up. */
    lane->renew_at = lane->quirks.wears_out && lane->pmu_kind == PMU_UNCORE && lane->groups->len
                         ? (clock_now() / RENEWAL_PERIOD + 1) * RENEWAL_PERIOD
                         : 0;
    lane->check_at = rivals ? clock_now() + share.longest_wait + lane->turn : 0;
    return true;
}

void lane_pause(struct lane *lane)
{
    lane_read(lane);
    g_ptr_array_set_size(lane->groups, 0);
    for_each_pointer(struct counter, counter, lane->wanted) {
        if (counter_is_member(counter)) {
            counter->status = COUNTER_PAUSED;
            counter_begin_gap(counter);
        }
    }
    lane->size_limit = GROUP_LIMIT;
    lane->check_at = lane->renew_at = 0;
}

void lane_expect_rivals(struct lane *lane, unsigned rivals)
{
    for_each_pointer(struct group, group, lane->groups) {
        if (group->share.groups == rivals)
            continue;
        group_read(group);
        group->share = share_of(rivals, lane->turn);
        lane->check_at = clock_now() + group->share.longest_wait + lane->turn;
    }
}
