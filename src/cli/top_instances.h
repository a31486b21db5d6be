/* The names and labels of the current PCP context's instances. They are anyone's text. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <pcp/pmapi.h>
#include <stdbool.h>

struct instances;

struct instances *instances_new(void);
void instances_free(struct instances *instances);

/* Lets each domain be asked about once more. With `are_stale`, what is known is forgotten. */
void instances_begin_record(struct instances *instances, bool are_stale);

/* The caller frees it. An instance that has gone unseen is named by its number. */
char *instances_name(struct instances *instances, pmInDom id, int number);

/* An object that lasts until the next record, or NULL. */
const json_t *instances_labels(struct instances *instances, pmInDom id, int number);
