#include "perf/perf_questions.h"

#include "perf/perf_process.h"
#include "perf/processor.h"
#include "util/clock.h"
#include "util/each.h"

#include <string.h>

/* On a large server perf reads its table for each of a few hundred boxes, on every run. */
#define PATIENCE (30 * SECOND)
#define BATCH_LIMIT 256 /* perf's time grows with the square of its events */

/* perf matches these by family alone, so one that is older than they are uses the wrong table. */
static const struct successor {
    const char *processor;
    const char *predecessor; /* as PERF_CPUID */
    const char *complaint;
} successors[] = {
    { "zen4", "AuthenticAMD-25-1-1",
      "this perf would use Zen 3's names on Zen 4; install perf 6.2 or later" },
    { "zen6", "AuthenticAMD-26-2-1",
      "this perf would use Zen 5's names on Zen 6; install a later one" },
};

struct inquiry {
    const char *perf;
    const struct pmus *pmus;
    struct perf_answers *answers;
    uint64_t deadline;
    bool is_sound; /* perf has recorded something */
};

static void add_name(const struct catalog_entry *entry, void *answers)
{
    perf_answers_add_name(answers, entry);
}

static void count_name(const struct catalog_entry *entry, void *count)
{
    (void)entry;
    ++*(unsigned *)count;
}

/* `cpuid` may be NULL. */
static GByteArray *list_for(const struct inquiry *inquiry, const char *cpuid, GError **error)
{
    return perf_process_run((const char *[]){ inquiry->perf, "list", "--deprecated", "pmu", NULL },
                            cpuid, inquiry->deadline, error);
}

static bool ask_for_list(const struct inquiry *inquiry, GError **error)
{
    const struct processor processor = processor_read("");
    struct perf_answers *answers = inquiry->answers;
    g_autoptr(GByteArray) list = list_for(inquiry, NULL, error);
    unsigned count = 0;

    if (!list)
        return false;
    perf_output_read_list(list, count_name, &count);
    if (!count)
        answers->refusal = "this perf has no vendor's names for this machine; a later one may";
    for (size_t i = 0; i < G_N_ELEMENTS(successors) && !answers->refusal; i++) {
        if (!processor_is(&processor, successors[i].processor))
            continue;

        g_autoptr(GByteArray) other = list_for(inquiry, successors[i].predecessor, error);
        if (!other)
            return false;
        if (other->len == list->len && memcmp(other->data, list->data, list->len) == 0)
            answers->refusal = successors[i].complaint;
    }
    if (!answers->refusal)
        perf_output_read_list(list, add_name, answers);
    answers->is_listed = true;
    return true;
}

static void add_answer(const struct perf_answer *answer, void *data)
{
    const struct inquiry *inquiry = data;
    const struct pmu *pmu = pmus_of_type(inquiry->pmus, answer->type);
    struct perf_code code = { pmu ? pmu->name : NULL, .scale = answer->scale,
                              .unit = answer->unit };

    memcpy(code.config, answer->config, sizeof(code.config));
    if (pmu)
        perf_answers_add_code(inquiry->answers, answer->name, code);
}

static GByteArray *record_of(const struct inquiry *inquiry, const char *events, GError **error)
{
    return perf_process_run(
        (const char *[]){ inquiry->perf, "stat", "record", "-o", "-", "-e", events, "true", NULL },
        NULL, inquiry->deadline, error);
}

/* perf refuses all of them if it refuses one. Returns whether it has answered. */
static bool try_codes(struct inquiry *inquiry, char *const *names, unsigned count, GError **error)
{
    g_autoptr(GString) events = g_string_new(NULL);

    for (unsigned i = 0; i < count; i++)
        g_string_append_printf(events, "%s%s", i ? "," : "", names[i]);

    g_autoptr(GByteArray) record = record_of(inquiry, events->str, error);
    return record &&
           (perf_output_read_record(record, add_answer, inquiry) ||
            fail(error, ERROR_FAILED, "hwperf does not understand what %s records", inquiry->perf));
}

/* A refusal is remembered, so it must not come from a perf that fails at everything, or by chance.
 */
static bool confirm_refusal(struct inquiry *inquiry, char *const *name, GError **error)
{
    g_autoptr(GError) problem = NULL;

    if (!inquiry->is_sound && !try_codes(inquiry, (char *[]){ "page-faults" }, 1, error))
        return false;
    return try_codes(inquiry, name, 1, &problem) || problem->code == ERROR_INVALID ||
           fail_from(error, &problem);
}

/* A batch that is refused is halved until the name at fault is alone, and then grows again. */
static bool ask_for_codes(struct inquiry *inquiry, char *const *names, unsigned total,
                          GError **error)
{
    for (unsigned done = 0, size = BATCH_LIMIT; done < total;) {
        const unsigned count = MIN(size, total - done);
        g_autoptr(GError) problem = NULL;

        if (!try_codes(inquiry, names + done, count, &problem) && problem->code != ERROR_INVALID)
            return fail_from(error, &problem);
        size = problem ? MAX(count / 2, 1) : MIN(2 * size, BATCH_LIMIT);
        if (problem && count > 1)
            continue;
        if (problem && !confirm_refusal(inquiry, names + done, error))
            return false;
        inquiry->is_sound = true;
        for (const unsigned end = done + count; done < end; done++)
            ((struct perf_name *)g_hash_table_lookup(inquiry->answers->names, names[done]))
                ->is_asked = true;
    }
    return true;
}

static bool ask(struct inquiry *inquiry, GHashTable *wanted, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    if (!inquiry->answers->is_listed && !ask_for_list(inquiry, error))
        return false;
    for_each_pointer(char, name, inquiry->answers->order)
        if (g_hash_table_contains(wanted, name) &&
            !((const struct perf_name *)g_hash_table_lookup(inquiry->answers->names, name))
                 ->is_asked)
            g_ptr_array_add(names, name);
    return ask_for_codes(inquiry, (char **)names->pdata, names->len, error);
}

void perf_questions_ask(const char *perf, const struct pmus *pmus, GHashTable *wanted,
                        struct perf_answers *answers)
{
    struct inquiry inquiry = { perf, pmus, answers, clock_now() + PATIENCE };
    g_autoptr(GError) error = NULL;
    const bool is_answered = ask(&inquiry, wanted, &error);

    /* Ubuntu's perf is a script that only says which package the kernel needs. */
    answers->is_missing = !is_answered && !answers->is_listed && error->code == ERROR_INVALID;
    answers->failure =
        is_answered ? NULL
        : answers->is_missing
            ? INSTALL_PERF
            : g_string_chunk_insert(answers->texts, g_strdelimit(error->message, "\t\n", ' '));
    answers->failed_at = g_get_real_time();
}
