#include "perf/group_planner.h"

#include "perf/sysfs.h"
#include "util/each.h"

#define SLOTS_CODE 0x0400

static enum grouping grouping_of_code(const struct pmus *pmus, const struct pmu *pmu, uint64_t code)
{
    /* x86 and POWER use the first names, Arm the second. */
    static const struct {
        const char *name;
        enum grouping grouping;
    } paired[] = {
        { "cpu-cycles", GROUPING_CYCLES },
        { "cpu_cycles", GROUPING_CYCLES },
        { "instructions", GROUPING_INSTRUCTIONS },
        { "inst_retired", GROUPING_INSTRUCTIONS },
    };
    uint64_t named = 0;

    /* The top-down events are event 0 with unit masks 0x80 to 0x87. */
    if ((code == SLOTS_CODE || (code & ~UINT64_C(0x0700)) == 0x8000) &&
        sysfs_event_code(pmus, pmu, "slots", &named) && named == SLOTS_CODE)
        return code == SLOTS_CODE ? GROUPING_SLOTS : GROUPING_TOPDOWN;

    for (size_t i = 0; i < G_N_ELEMENTS(paired); i++)
        if (sysfs_event_code(pmus, pmu, paired[i].name, &named) && named == code)
            return paired[i].grouping;
    return GROUPING_ANY;
}

enum grouping grouping_of(const struct pmus *pmus, const struct encoding *encoding)
{
    const struct pmu *pmu = pmus->all->pdata[encoding->pmu];
    const uint64_t generic = encoding->config[0] & PERF_HW_EVENT_MASK;

    if (pmu->kind != PMU_CORE || encoding->type == PERF_TYPE_HW_CACHE)
        return GROUPING_ANY;
    if (encoding->type != PERF_TYPE_HARDWARE)
        return grouping_of_code(pmus, pmu, encoding->config[0]);
    if (generic == PERF_COUNT_HW_CPU_CYCLES)
        return GROUPING_CYCLES;
    return generic == PERF_COUNT_HW_INSTRUCTIONS ? GROUPING_INSTRUCTIONS : GROUPING_ANY;
}

struct encoding group_leader_of(const struct encoding *member)
{
    return (struct encoding){
        .config = { SLOTS_CODE },
        .scale = 1,
        .pmu = member->pmu,
        .type = member->type,
        .exclude = member->exclude,
        .grouping = GROUPING_SLOTS,
    };
}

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
            encoding->exclude == member->exclude && encoding->bundle == member->bundle)
            return true;
    return false;
}

GArray *group_missing_leaders(const GArray *encodings)
{
    GArray *leaders = g_array_new(FALSE, FALSE, sizeof(struct encoding));

    for_each_item(const struct encoding, member, encodings) {
        const struct encoding leader = group_leader_of(member);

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

static void close_members(const struct member_opener *opener, const int *fds, unsigned count)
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
            close_members(opener, fds, i);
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
            close_members(opener, fds + done, length);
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
