#include "agent/opener_service.h"

#include "agent/helpers.h"
#include "agent/opener_protocol.h"
#include "plan/planner.h"
#include "plan/transfer.h"
#include "util/descriptors.h"
#include "util/path_watch.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct numbered_plan {
    struct plan *plan;
    uint64_t number;
};

struct service {
    int socket;
    const struct part_type *const *types;
    const struct opener_files *files;
    struct path_watch watch;
    struct config *config;   /* in force */
    struct config *rejected; /* the file as it is now, if that is broken; or NULL */
    struct numbered_plan latest;
    struct numbered_plan held; /* by the serving process, while that has not named the latest */
    struct helpers helpers;
};

/* The configuration's folder is watched too, because who may write to that matters. */
static void watch_files(struct service *service, struct opener_reply *reply)
{
    g_autofree char *directory = g_path_get_dirname(service->files->config);
    const char *const paths[] = { service->files->config, service->files->identifiers, directory };
    g_autoptr(GError) error = NULL;

    path_watch_clear(&service->watch);
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        path_watch_add(&service->watch, paths[i], error ? NULL : &error);
    g_strlcpy(reply->watch_problem, error ? error->message : "", sizeof(reply->watch_problem));
}

/* Returns whether the file differs from when it was last read. */
static bool read_config(struct service *service)
{
    struct config *config = config_load(service->types, service->files->config, false);
    const struct config *last = service->rejected ?: service->config;
    if (last && g_str_equal(last->fingerprint, config->fingerprint)) {
        config_free(config);
        return false;
    }
    g_clear_pointer(&service->rejected, config_free);
    if (config->broken && service->config) {
        service->rejected = config;
    } else {
        config_free(service->config);
        service->config = config;
    }
    return true;
}

static G_NORETURN void plan_and_exit(const struct service *service, int file)
{
    g_autoptr(GError) error = NULL;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(service->socket);

    struct plan *plan =
        planner_run(service->config, "", service->latest.plan, VENDOR_HURRY, &error);
    if (!plan) {
        g_printerr("pmdahwperf: %s\n", error->message);
        _exit(EXIT_FAILURE);
    }
    if (service->rejected) {
        plan->config_is_stale = true;
        plan->problems = service->rejected->problems;
    }
    _exit(plan_write(plan, file) ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* A child does the planning: libpfm then looks at the machine afresh, and no heap stays behind. */
static void make_plan(struct service *service, int file, struct opener_reply *reply)
{
    const pid_t child = file < 0 ? -1 : fork();
    struct plan *plan = NULL;
    int status = 0;

    if (child == 0)
        plan_and_exit(service, file);
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        g_strlcpy(reply->error, g_strerror(errno), sizeof(reply->error));
    else if (status != 0 || !(plan = plan_read(file)))
        g_snprintf(reply->error, sizeof(reply->error), "the planning process ended with %s",
                   WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : "an error");
    if (!plan)
        return;
    if (service->held.plan)
        plan_free(service->latest.plan);
    else
        service->held = service->latest;
    service->latest.plan = plan;
    reply->plan = ++service->latest.number;
}

/* NULL if we have none of that number. Naming the latest shows that it has arrived. */
static const struct plan *plan_numbered(struct service *service, uint64_t number)
{
    if (number != service->latest.number)
        return number == service->held.number ? service->held.plan : NULL;
    g_clear_pointer(&service->held.plan, plan_free);
    return service->latest.plan;
}

/* Takes over `fd`, which is attached if the reply names a plan. */
static bool send_reply(const struct service *service, const struct opener_reply *reply, int fd)
{
    const bool sent = message_send(service->socket, reply, sizeof(*reply), &fd, reply->plan != 0);

    close_any(fd);
    return sent;
}

static bool answer_helper(struct service *service, const struct plan *plan,
                          const struct opener_request *request)
{
    const char *program = NULL;
    g_autoptr(GError) error = NULL;

    for (unsigned id = 0; plan && service->types[id]; id++)
        if (id == request->argument && plan->parts[id].state == SOURCE_WORKING)
            program = service->types[id]->helper;
    if (!program)
        return false;

    const int socket = helpers_start(&service->helpers, program, plan, &error);
    struct opener_reply reply = { error ? 0 : request->plan };
    g_strlcpy(reply.error, error ? error->message : "", sizeof(reply.error));
    return send_reply(service, &reply, socket);
}

static bool answer_plan(struct service *service, uint32_t flags, uint32_t borrowed)
{
    struct opener_reply reply = { 0 };
    bool changed = false;

    if (flags & PLAN_READ_FILE || !service->config) {
        watch_files(service, &reply);
        changed = read_config(service);
    }
    if (!changed && !(flags & PLAN_ALWAYS))
        return send_reply(service, &reply, -1);

    service->config->borrowed = borrowed;

    /* The file is read before the other process gets it, so that process cannot alter our copy. */
    const int file = memfd_create("hwperf-plan", MFD_CLOEXEC);
    make_plan(service, file, &reply);
    return send_reply(service, &reply, file);
}

static bool answer_open(const struct service *service, const struct plan *plan,
                        const struct open_request *request)
{
    struct open_result result = { 0 };
    int fds[GROUP_LIMIT];
    unsigned count = 0;

    open_group(plan, request, &result);
    for (unsigned i = 0; i < result.count; i++)
        if (result.fds[i] >= 0)
            fds[count++] = result.fds[i];

    const bool sent = message_send(service->socket, &result, sizeof(result), fds, count);
    close_all(fds, count);
    return sent;
}

static bool answer(struct service *service, const struct opener_request *request)
{
    const struct plan *plan = plan_numbered(service, request->plan);

    if (request->kind == REQUEST_PLAN)
        return answer_plan(service, request->argument, request->borrowed);
    if (request->kind == REQUEST_HELPER)
        return answer_helper(service, plan, request);
    return request->kind == REQUEST_OPEN && answer_open(service, plan, &request->open);
}

void opener_serve(int socket, const struct part_type *const *types,
                  const struct opener_files *files, int inotify)
{
    struct service service = { socket, types, files, { inotify } };
    struct opener_request request;

    while (message_receive(socket, &request, sizeof(request), NULL, NULL) &&
           answer(&service, &request))
        helpers_tend(&service.helpers, socket);
    helpers_kill(&service.helpers);
    path_watch_clear(&service.watch);
    plan_free(service.held.plan);
    plan_free(service.latest.plan);
    config_free(service.rejected);
    config_free(service.config);
}
