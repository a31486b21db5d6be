/*
 * The latest overflows, in one bounded ring with a cursor for each client. libpcp_pmda's queues
 * lose and repeat records once there are two clients.
 */
#pragma once

#include "sources/sampling/protocol.h"

struct record {
    struct overflow overflow;
    const char *command;
    const char *function;
};

struct records;

struct records *records_new(void);
void records_free(struct records *records);

/* A change empties the ring. */
void records_set_limit(struct records *records, unsigned limit);

/* Copies the record, unless no client is reading. */
void records_add(struct records *records, const struct record *record);

/* Counts overflows that never arrived among those that each client missed. */
void records_lose(struct records *records, uint64_t count);

/* How many the client has missed since it last asked. The first call starts its cursor, at now. */
uint64_t records_missed(struct records *records, int client);

/* After records_missed: the client's next record, or NULL. It lasts until records_add. */
const struct record *records_next(struct records *records, int client);

void records_forget(struct records *records, int client);
bool records_have_readers(const struct records *records);
