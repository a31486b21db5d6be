#include "perf/vendor.h"

#include "perf/perf_questions.h"
#include "perf/units.h"
#include "util/deadline.h"
#include "util/descriptors.h"
#include "util/each.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/wait.h>

#define HURRIED_WAIT SECOND
#define POLL_DELAY (500 * MILLISECOND)
#define FRESH_FAILURE (5 * SECOND) /* long enough for the next poll to find it */
#define FAILURE_DELAY (600 * SECOND)

struct vendor {
    const struct pmus *pmus;
    enum vendor_patience patience;
    char *perf;
    struct perf_answers *answers; /* NULL until needed, and without perf */
    GHashTable *expected;
    GError *problem;
    uint64_t wait_until;
    bool is_asking;  /* in another process */
    bool has_failed; /* during its own life, so perf is not run again */
};

struct vendor *vendor_new(const struct pmus *pmus, enum vendor_patience patience)
{
    struct vendor *vendor = g_new(struct vendor, 1);

    *vendor =
        (struct vendor){ pmus, patience,
                         .expected = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    return vendor;
}

void vendor_free(struct vendor *vendor)
{
    perf_answers_free(vendor->answers);
    g_hash_table_unref(vendor->expected);
    g_clear_error(&vendor->problem);
    g_free(vendor->perf);
    g_free(vendor);
}

void vendor_expect(struct vendor *vendor, const char *name)
{
    g_hash_table_add(vendor->expected, g_ascii_strdown(name, -1));
}

static bool is_available(struct vendor *vendor)
{
    if (vendor->answers || vendor->problem)
        return vendor->answers != NULL;
    if (*vendor->pmus->root)
        return fail(&vendor->problem, ERROR_UNSUPPORTED,
                    "vendors' names are not looked up for a captured machine");
    vendor->perf = g_find_program_in_path(getauxval(AT_SECURE) ? "/usr/bin/perf" : "perf");
    if (!vendor->perf)
        return fail(&vendor->problem, ERROR_UNSUPPORTED, INSTALL_PERF);
    vendor->answers = perf_answers_load(vendor->perf, vendor->pmus);
    return true;
}

/* With no name, whether the list is known. */
static bool is_settled(const struct perf_answers *answers, const char *name)
{
    const struct perf_name *known = name ? g_hash_table_lookup(answers->names, name) : NULL;

    return answers->is_listed && (!known || known->is_asked);
}

static bool has_failed_within(const struct perf_answers *answers, uint64_t time)
{
    return answers->failure &&
           (uint64_t)(g_get_real_time() - answers->failed_at) < time / MICROSECOND;
}

static void ask_here(struct vendor *vendor)
{
    perf_questions_ask(vendor->perf, vendor->pmus, vendor->expected, vendor->answers);
    perf_answers_save(vendor->answers);
}

/* The child keeps the lock, and the pipe hangs up when it has saved. */
static bool start_asking(struct vendor *vendor)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;

    autoclose const int ending = ends[0];
    const pid_t child = fork();
    if (child == 0) {
        ask_here(vendor);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    vendor->wait_until = vendor->wait_until ?: clock_now() + HURRIED_WAIT;
    vendor->is_asking = child > 0 && !readable_by(ending, vendor->wait_until);
    if (child > 0 && !vendor->is_asking)
        waitpid(child, NULL, 0);
    return child > 0;
}

static void reload(struct vendor *vendor)
{
    perf_answers_free(vendor->answers);
    vendor->answers = perf_answers_load(vendor->perf, vendor->pmus);
}

/* False if the file cannot carry the answers, as on a file system that is read-only or full. */
static bool ask_elsewhere(struct vendor *vendor, const char *name)
{
    g_autofree char *directory = g_path_get_dirname(vendor->answers->path);
    g_autofree char *path = g_strconcat(vendor->answers->path, ".lock", NULL);

    g_mkdir_with_parents(directory, 0755);

    autoclose const int lock = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (lock < 0)
        return false;
    vendor->is_asking = flock(lock, LOCK_EX | LOCK_NB) != 0;
    if (vendor->is_asking)
        return true;
    /* Another may have ended since the file was read. */
    reload(vendor);
    if (is_settled(vendor->answers, name) || has_failed_within(vendor->answers, FRESH_FAILURE))
        return true;
    if (!perf_answers_save(vendor->answers) || !start_asking(vendor))
        return false;
    reload(vendor);
    return vendor->is_asking || vendor->answers->failure || is_settled(vendor->answers, name);
}

/* Returns whether `name` is settled now. */
static bool settle(struct vendor *vendor, const char *name)
{
    if (!is_available(vendor))
        return false;
    vendor->has_failed |= vendor->patience == VENDOR_WAIT_UNLESS_FAILING &&
                          has_failed_within(vendor->answers, FAILURE_DELAY);
    if (!is_settled(vendor->answers, name) && !vendor->is_asking && !vendor->has_failed &&
        (vendor->patience != VENDOR_HURRY || !ask_elsewhere(vendor, name)))
        ask_here(vendor);

    const struct perf_answers *answers = vendor->answers;
    const bool is_known = is_settled(answers, name);
    vendor->has_failed |= !is_known && answers->failure;
    g_clear_error(&vendor->problem);
    if (answers->refusal)
        error_set(&vendor->problem, ERROR_UNSUPPORTED, "%s", answers->refusal);
    else if (!is_known && answers->failure)
        error_set(&vendor->problem, answers->is_missing ? ERROR_UNSUPPORTED : ERROR_FAILED, "%s",
                  answers->failure);
    return is_known;
}

static bool add_code(const struct pmus *pmus, const struct perf_code *code, struct event *event,
                     GError **error)
{
    struct encoding encoding = { 0 };
    enum unit unit = UNIT_COUNT;

    for_each_pointer(const struct pmu, pmu, pmus->all) {
        if (!g_str_equal(pmu->name, code->pmu))
            continue;
        if (!units_convert_perf(code->scale, code->unit, &unit, &encoding.scale, error))
            return false;
        if (event->encodings->len &&
            (unit != event->shape.unit ||
             (pmu->kind == PMU_UNCORE) != (event->shape.scope == SCOPE_UNIT)))
            return fail(
                error, ERROR_INVALID,
                "it is another kind of event on %s than on the PMUs before it; write PMU/NAME/",
                pmu->name);
        encoding.type = pmu->type;
        memcpy(encoding.config, code->config, sizeof(encoding.config));
        event->shape.unit = unit;
        event_add(event, pmus, pmu, encoding);
    }
    return true;
}

bool vendor_resolve(struct vendor *vendor, const char *name, struct event *event, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);

    vendor_expect(vendor, lower);
    if (!settle(vendor, lower))
        return !vendor->problem &&
               fail(error, ERROR_PENDING, "waiting for perf to tell what '%s' is", name);

    const struct perf_name *known = g_hash_table_lookup(vendor->answers->names, lower);
    if (!known)
        return false;
    if (!known->codes)
        return fail(error, ERROR_UNSUPPORTED,
                    "perf lists '%s', but cannot encode it for this kernel", name);
    for_each_item(const struct perf_code, code, known->codes)
        if (!add_code(vendor->pmus, code, event, error))
            return false;
    return event->encodings->len > 0;
}

void vendor_list(struct vendor *vendor, catalog_visit *visit, void *data)
{
    if (!settle(vendor, NULL))
        return;
    for_each_pointer(const char, spec, vendor->answers->order) {
        const struct perf_name *name = g_hash_table_lookup(vendor->answers->names, spec);

        if (name->codes || !name->is_asked)
            visit(&(struct catalog_entry){ spec, name->group, name->description, ENTRY_FROM_PERF },
                  data);
    }
}

const GError *vendor_problem(const struct vendor *vendor)
{
    return vendor->problem;
}

uint64_t vendor_retry_delay(const struct vendor *vendor)
{
    return vendor->is_asking ? POLL_DELAY : vendor->has_failed ? FAILURE_DELAY : NEVER;
}
