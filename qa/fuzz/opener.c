/* Whatever the serving process sends, the opener ends cleanly and keeps no descriptor. */
#include "agent/opener_protocol.h"
#include "agent/opener_service.h"
#include "fuzz.h"
#include "sources/list.h"
#include "util/files.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define PLAN_ONE_IN 64 /* planning forks, which is slow */

static unsigned open_descriptors(void)
{
    g_autoptr(GPtrArray) names = directory_names("/proc/self/fd");

    return names->len;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const unsigned before = open_descriptors();
    struct opener_request request = { 0 };
    int ends[2];

    if (!size || socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0)
        return 0;
    if (*data % PLAN_ONE_IN == 0)
        message_send(ends[0], &(struct opener_request){ .kind = REQUEST_PLAN }, sizeof(request),
                     NULL, 0);
    memcpy(&request, data + 1, MIN(size - 1, sizeof(request)));
    message_send(ends[0], &request, *data < 200 ? sizeof(request) : MIN(size, sizeof(request)),
                 ends, *data % 3);
    shutdown(ends[0], SHUT_WR);
    opener_serve(ends[1], source_part_types(),
                 &(struct opener_files){ "/nonexistent/hwperf.conf", "/nonexistent/identifiers" },
                 -1);
    close(ends[0]);
    close(ends[1]);
    g_assert_true(open_descriptors() == before);
    return 0;
}
