#include "perf/group_planner.h"

#include "perf/grouping.h"
#include "util/each.h"

struct lane_id group_lane(const struct pmus *pmus, const struct encoding *encoding)
{
    const struct pmu *pmu = pmus->all->pdata[encoding->pmu];

    if (pmu->kind == PMU_SOFTWARE)
        return (struct lane_id){ LANE_SOFTWARE };
    if (encoding->grouping == GROUPING_SLOTS || encoding->grouping == GROUPING_TOPDOWN)
        return (struct lane_id){ LANE_TOPDOWN, encoding->pmu, encoding->exclude };
    return (struct lane_id){ LANE_HARDWARE, encoding->pmu };
}

static bool has_leader(const GArray *encodings, const struct encoding *member)
{
    for_each_item(const struct encoding, encoding, encodings)
        if (encoding->grouping == GROUPING_SLOTS && encoding->pmu == member->pmu &&
            encoding->exclude == member->exclude)
            return true;
    return false;
}

GArray *group_missing_leaders(const GArray *encodings)
{
    GArray *leaders = g_array_new(FALSE, FALSE, sizeof(struct encoding));

    for_each_item(const struct encoding, member, encodings) {
        const struct encoding leader = grouping_leader_of(member);

        if (member->grouping == GROUPING_TOPDOWN && !has_leader(encodings, member) &&
            !has_leader(leaders, member))
            g_array_append_val(leaders, leader);
    }
    return leaders;
}

static int rank(const struct encoding *encoding)
{
    /* Sorting by privilege level first keeps cycles:u beside instructions:u. */
    return encoding->grouping <= GROUPING_INSTRUCTIONS
               ? (int)encoding->exclude << 1 | encoding->grouping
               : encoding->grouping << CHAR_BIT;
}

int group_compare(const struct encoding *left, const struct encoding *right)
{
    return left->bundle - right->bundle ?: rank(left) - rank(right);
}

static void close_all(const struct member_opener *opener, const int *fds, unsigned count)
{
    while (count--)
        opener->close(fds[count]);
}

/* All or none. Returns 0 or a negative errno. */
static int open_all(const struct member_opener *opener, const struct encoding *const *members,
                    unsigned count, int leader, int *fds)
{
    for (unsigned i = 0; i < count; i++) {
        fds[i] = opener->open(opener->data, members[i], leader == NO_LEADER && i ? fds[0] : leader);
        if (fds[i] < 0) {
            close_all(opener, fds, i);
            return fds[i];
        }
    }
    return 0;
}

unsigned group_fill(const struct encoding *const *members, unsigned count, unsigned size_limit,
                    const struct member_opener *opener, int fds[GROUP_LIMIT])
{
    int leader = NO_LEADER;
    unsigned size = 0;
    unsigned done = 0;

    for (unsigned length; done < count; done += length) {
        const struct encoding *const *next = members + done;

        for (length = 1; done + length < count && group_are_bundled(*next, next[length]);)
            length++;
        if (size && size + length > size_limit)
            break;

        const int error = open_all(opener, next, length, leader, fds + done);
        /* Drivers refuse a full group and a bad event alike, so try it alone. */
        const bool is_full =
            size && (error ? open_all(opener, next, length, NO_LEADER, fds + done) == 0
                           : opener->finds_room &&
                                 !opener->finds_room(leader, size + length, next[length - 1]));
        if (is_full) {
            close_all(opener, fds + done, length);
            break;
        }
        for (unsigned i = 0; error && i < length; i++)
            fds[done + i] = error;
        if (!error) {
            leader = size ? leader : fds[done];
            size += length;
        }
    }
    return done;
}
