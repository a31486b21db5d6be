/* Where 'hwperf profile' gets its samples. */
#pragma once

#include "cli/client.h"
#include "profiles/codec.h"

struct profile_input {
    struct profile *profile;
    struct profile_window window; /* its `event` may be set beforehand */
    struct profile_window
        baseline;      /* `seconds` is 0 without one. Its weights are scaled to the window's time */
    GHashTable *names; /* the values of WORKLOAD_NAME_METRIC, by instance name; or NULL */
    char *origin;      /* the host or the program, as anyone's text */
};

typedef struct profile_input profile_input_t;
void profile_input_clear(struct profile_input *input);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(profile_input_t, profile_input_clear)

/* The next seconds, or a window of an archive. `baseline` is when another begins, or NULL. */
bool profile_input_from_pcp(struct profile_input *input, const struct client_options *options,
                            const char *baseline, GError **error);

/* libhwperf's reports, where a stack is the program, the region and the function. */
bool profile_input_from_reports(struct profile_input *input, char **paths, GError **error);

/* As title_of_workload. */
char *profile_input_title(const struct profile_input *input, const char *path);
