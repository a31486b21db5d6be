/* A perfevent.conf, the configuration of PCP's perfevent agent, taken apart. */
#pragma once

#include "util/error.h"

#include <stdint.h>

enum perfevent_place {
    ON_EACH_CPU,
    ON_SOME_CPU,  /* cpu_rr */
    ON_EACH_NODE, /* node and node_rr */
    ON_GIVEN_CPU,
};

/* Every string is UTF-8 without control characters. */
struct perfevent_line {
    unsigned number;
    char *event;
    char *text;    /* the event with its options */
    char *comment; /* or NULL */
    bool is_dynamic;
    enum perfevent_place place;
    unsigned cpu;
    GString *terms;        /* ",chip=1" for chip:1 */
    unsigned domain, lpar; /* hv_24x7's; 0 if not given */
    bool has_code;
    uint64_t code;
    double scale;
    bool has_kernel_scale; /* perf_scale */
};

enum perfevent_kind { SECTION_TABLES, SECTION_DYNAMIC, SECTION_DERIVED };

/* In a derived section, each alternative after || is a section with the same heading. */
struct perfevent_section {
    enum perfevent_kind kind;
    unsigned number; /* of the heading's line; 0 for lines above every heading */
    char **words;    /* the tables, or the derived event's name */
    GPtrArray *lines;
    bool has_alternative; /* the next section is one */
};

/* The sections, which the caller frees, or NULL and "PATH:LINE: cause". */
GPtrArray *perfevent_parse(const char *path, const GString *text, GError **error);
