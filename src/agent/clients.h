/* Who pmcd's clients are. pmcd knows that only of those that came through its Unix socket. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct clients;

struct clients *clients_new(void);
void clients_free(struct clients *clients);

/* Takes in one of the PMDA_ATTR_* that pmcd sends when a client connects. */
void clients_note(struct clients *clients, int client, int attribute, const char *value, int size);
void clients_forget(struct clients *clients, int client);

/*
 * Whether the client is a local process of root's, or one in `group`. The user that PCP's daemons
 * run as never is, nor is pmproxy whatever it runs as: they act for anonymous clients.
 */
bool clients_is_trusted(const struct clients *clients, int client, gid_t group);
