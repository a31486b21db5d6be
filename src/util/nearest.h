/* "Did you mean": the closest of a stream of candidates, by edits and ignoring case. */
#pragma once

#include "util/error.h"

#define NEAREST_LIMIT 128 /* longer names get no suggestion */

struct nearest {
    const char *typed;
    unsigned distance;        /* a candidate must come closer than this */
    char name[NEAREST_LIMIT]; /* empty while nothing is close */
};

struct nearest nearest_to(const char *typed);
void nearest_consider(struct nearest *nearest, const char *candidate);

/* Ends the message of *error with the suggestion, or else with `otherwise`, which may be NULL. */
void nearest_suggest(const struct nearest *nearest, const char *otherwise, GError **error);

/* As `fail` with ERROR_INVALID, and then that. */
#define fail_near(nearest, otherwise, error, ...)                                                  \
    (error_set(error, ERROR_INVALID, __VA_ARGS__), nearest_suggest(nearest, otherwise, error),     \
     false)
