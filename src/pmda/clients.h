/*
 * pmcd's clients: what each has been given, and who it is. pmcd knows the second only of those that
 * came through its Unix socket.
 */
#pragma once

#include "pmda/history.h"

#include <stdbool.h>
#include <sys/types.h>

struct clients;

/* `domains` must outlive it. */
struct clients *clients_new(const struct domains *domains);
void clients_free(struct clients *clients);

/* Takes in one of the PMDA_ATTR_* that pmcd sends when a client connects. */
void clients_note(struct clients *clients, int client, int attribute, const char *value, int size);
void clients_forget(struct clients *clients, int client);

/* Clients that are heard of before this call may have been served by an earlier agent. */
void clients_begin_serving(struct clients *clients);

/* It lasts until the client is forgotten. */
struct history *clients_history(struct clients *clients, int client);

/* The container that it asks about, as with `pminfo --container`; or NULL. */
const char *clients_container(const struct clients *clients, int client);

/*
 * Whether the client is a local process of root's, or one in `group`. The user that PCP's daemons
 * run as never is, nor is pmproxy whatever it runs as: they act for anonymous clients.
 */
bool clients_is_trusted(const struct clients *clients, int client, gid_t group);

/* Whether it is a local pmlogger that runs as root or as the user of PCP's daemons. */
bool clients_is_system_logger(struct clients *clients, int client);
