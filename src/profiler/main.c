/*
 * hwperf-sampler: started by the opener for a plan that samples. It stays root as the broker, and
 * its child, the profiler, turns the kernel's records into named samples for the serving process.
 * It is a program of its own so that an agent that does not sample never loads elfutils.
 */
#include "plan/transfer.h"
#include "profiler/broker_service.h"
#include "profiler/profiler.h"
#include "sources/sampling/buffers.h"
#include "sources/sampling/protocol.h"
#include "util/child.h"
#include "util/message.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#define LARGE_BLOCK (256 << 10)

static void become_profiler(int broker, void *plan)
{
    int fds[MESSAGE_FD_LIMIT];
    unsigned count = 0;
    char token = 0;

    if (message_receive(broker, &token, sizeof(token), fds, &count) && count == 1)
        profiler_run(plan, fds[0], broker);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct child profiler;
    struct plan *plan =
        argc == 2 && g_str_equal(argv[1], HWPERF_VERSION) ? plan_read(HELPER_PLAN) : NULL;

    if (!plan) {
        g_printerr(SAMPLER_PROGRAM ": only pmdahwperf " HWPERF_VERSION " can start this program; "
                                   "after an upgrade, restart pmcd\n");
        return EXIT_FAILURE;
    }
    /* Left to itself, malloc would keep the megabytes that reading symbols takes. */
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
    buffers_raise_limit();
    if (child_start(&profiler, "hwperf-profiler", become_profiler, plan, &error)) {
        message_send(profiler.socket, "", 1, &(int){ HELPER_CHANNEL }, 1);
        close(HELPER_CHANNEL);
        broker_serve(profiler.socket, plan);
        child_stop(&profiler);
    } else {
        g_printerr(SAMPLER_PROGRAM ": %s\n", error->message);
    }
    plan_free(plan);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
