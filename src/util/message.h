/* Messages of a known size over a SOCK_SEQPACKET socket, with descriptors attached. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define MESSAGE_FD_LIMIT 253 /* the kernel's */

bool message_send(int socket, const void *message, size_t size, const int *fds, unsigned fd_count);

/*
 * Receives one message of exactly `size` bytes and up to MESSAGE_FD_LIMIT descriptors. With `fds`
 * NULL, descriptors are discarded; so are all of them, if the process has no room for some. False
 * if the peer has gone or sent anything else.
 */
bool message_receive(int socket, void *message, size_t size, int *fds, unsigned *fd_count);

/*
 * Copies the next message and one descriptor of it, or -1, and leaves both in the socket. Returns
 * its length, or -1 if it has more descriptors than that.
 */
ssize_t message_peek(int socket, void *message, size_t size, int *fd);
