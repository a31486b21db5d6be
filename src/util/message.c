#include "util/message.h"

#include "util/descriptors.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

union attachment {
    struct cmsghdr header;
    char room[CMSG_SPACE(MESSAGE_FD_LIMIT * sizeof(int))];
};

bool message_send(int socket, const void *message, size_t size, const int *fds, unsigned fd_count)
{
    union attachment attachment = { .room = { 0 } };
    struct iovec body = { .iov_base = (void *)message, .iov_len = size };
    struct msghdr envelope = { .msg_iov = &body, .msg_iovlen = 1 };

    if (fd_count) {
        attachment.header.cmsg_level = SOL_SOCKET;
        attachment.header.cmsg_type = SCM_RIGHTS;
        attachment.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
        memcpy(CMSG_DATA(&attachment.header), fds, fd_count * sizeof(int));
        envelope.msg_control = &attachment;
        envelope.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &envelope, MSG_NOSIGNAL)) == (ssize_t)size;
}

bool message_receive(int socket, void *message, size_t size, int *fds, unsigned *fd_count)
{
    union attachment attachment;
    struct iovec body = { .iov_base = message, .iov_len = size };
    struct msghdr envelope = { .msg_iov = &body,
                               .msg_iovlen = 1,
                               .msg_control = fds ? &attachment : NULL,
                               .msg_controllen = fds ? sizeof(attachment) : 0 };
    const ssize_t length =
        TEMP_FAILURE_RETRY(recvmsg(socket, &envelope, MSG_CMSG_CLOEXEC | MSG_TRUNC));

    if (fds) {
        const struct cmsghdr *header = length > 0 ? CMSG_FIRSTHDR(&envelope) : NULL;

        *fd_count = header ? (unsigned)((header->cmsg_len - CMSG_LEN(0)) / sizeof(int)) : 0;
        memcpy(fds, CMSG_DATA(&attachment.header), *fd_count * sizeof(int));
        while (*fd_count && (envelope.msg_flags & MSG_CTRUNC))
            close(fds[--*fd_count]);
    }
    return length == (ssize_t)size;
}

ssize_t message_peek(int socket, void *message, size_t size, int *fd)
{
    union attachment attachment;
    struct iovec body = { .iov_base = message, .iov_len = size };
    struct msghdr envelope = { .msg_iov = &body,
                               .msg_iovlen = 1,
                               .msg_control = &attachment,
                               .msg_controllen = CMSG_LEN(sizeof(int)) };
    const ssize_t length = recvmsg(socket, &envelope, MSG_CMSG_CLOEXEC | MSG_TRUNC | MSG_PEEK);

    *fd = -1;
    if (length >= 0 && CMSG_FIRSTHDR(&envelope))
        memcpy(fd, CMSG_DATA(&attachment.header), sizeof(int));
    return envelope.msg_flags & MSG_CTRUNC ? -1 : length;
}
