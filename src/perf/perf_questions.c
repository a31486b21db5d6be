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

/* perf refuses all of them if it refuses one, and then each half is tried by itself. */
static bool ask_for_codes(struct inquiry *inquiry, char **names, unsigned count,
                          GError **error) /* NOLINT(misc-no-recursion) */
{
    g_autoptr(GString) events = g_string_new(NULL);
    g_autoptr(GError) problem = NULL;

    for (unsigned i = 0; i < count; i++)
        g_string_append_printf(events, "%s%s", i ? "," : "", names[i]);

    g_autoptr(GByteArray) record = record_of(inquiry, events->str, &problem);
    if (problem && problem->code != ERROR_INVALID)
        return fail_from(error, &problem);
    if (problem && count > 1)
        return ask_for_codes(inquiry, names, count / 2, error) &&
               ask_for_codes(inquiry, names + count / 2, count - count / 2, error);
    if (record && !perf_output_read_record(record, add_answer, inquiry))
        return fail(error, ERROR_FAILED, "hwperf does not understand what %s records",
                    inquiry->perf);
    /* One that refuses everything is broken, and its word must not be remembered. */
    if (problem && !inquiry->is_sound) {
        g_autoptr(GByteArray) control = record_of(inquiry, "page-faults", error);

        if (!control)
            return false;
    }
    inquiry->is_sound = true;
    for (unsigned i = 0; i < count; i++)
        ((struct perf_name *)g_hash_table_lookup(inquiry->answers->names, names[i]))->is_asked =
            true;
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
