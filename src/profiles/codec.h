/*
 * The value of hwperf.sample.profile, which archives keep. It is any number of chunks, each of
 * which stands alone, so that an archive can be cut anywhere. Numbers are as in varint.h.
 *
 *   chunk  the format (1), the sizes of the body and of its zlib stream, and that stream
 *   body   the event's name and a NUL, `from`, `until`, `lost`, a base second, the mean weight of a
 *          sample, the number of nodes, and five columns, each after its size
 *
 * For each node but the root, in the order of profile_list, the columns have:
 *
 *   shapes   twice the levels to climb from the node before to its parent, plus 1 if it has samples
 *   uses     0 for the next of the names, or else the number of an earlier one, from 1
 *   names    that next name and a NUL
 *   ticks    with samples: how many ticks; for each, the seconds since the last or the base,
 *            and its samples
 *   weights  with samples: their weight less their number times the mean, zigzag-encoded
 */
#pragma once

#include "profiles/profile.h"
#include "util/error.h"

#define PROFILE_METRIC "hwperf.sample.profile"
#define PROFILE_SLACK 30 /* seconds by which a sample may miss its own chunk */

/* Of a whole profile, however many values are decoded into it. */
#define PROFILE_NODE_LIMIT (4U << 20)
#define PROFILE_NAME_BYTES_LIMIT ((size_t)256 << 20)

struct profile_span {
    const char *event;
    uint64_t from, until; /* milliseconds since 1970, between which sampling was on */
    uint64_t lost;        /* samples */
};

/* Appends one chunk. */
void profile_encode(struct profile *profile, const struct profile_span *span, GString *out);

struct profile_window {
    double from,
        until;        /* seconds since 1970. A second that is partly in the window is taken whole */
    bool is_baseline; /* which of the nodes' weights it adds to */
    char *event;      /* if NULL, it becomes the first that is found; the caller frees it */

    /* What has been found in it. */
    double seconds, earliest, latest;
    uint64_t samples, lost;
    char *other_event; /* one whose samples were left out, or NULL; the caller frees it */
};

/* Adds what a value, which may be hostile, has of that window. Fails beyond the limits. */
bool profile_decode(const void *value, size_t size, struct profile_window *window,
                    struct profile *profile, GError **error);
