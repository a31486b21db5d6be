/* The [events] section, and its events and the presets' in a plan. */
#pragma once

#include "plan/identifiers.h"
#include "plan/plan.h"

#define EVENT_LIMIT 4096

struct configured_event {
    char *name;
    char *spec;
    unsigned line;
    char *processors; /* that its heading names; empty under the plain one */
    unsigned heading_line;
};

/* A heading of the file that names this machine's processor. */
struct fitting_heading {
    unsigned line;
    char processors[128]; /* cut short if need be */
};

/* A raw code under the plain heading, where every vendor's processor would count it. */
struct unguarded_code {
    unsigned line;
    char name[NAME_LIMIT + 1];
};

/* The source's details in a plan, for 'hwperf check'. */
struct events_details {
    GArray *headings; /* struct fitting_heading */
    GArray *codes;    /* struct unguarded_code */
};

/* Its settings are a pointer to a GArray of those. */
extern const struct section events_section;

void events_plan(struct plan *plan, const void *settings, struct resolver *resolver);
