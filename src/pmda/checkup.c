#include "pmda/checkup.h"

#include "util/each.h"
#include "util/wrap.h"

#include <string.h>

#define NAME_WIDTH 17  /* "energy_package_uj" */
#define STATE_WIDTH 11 /* "unsupported" */
#define TEXT_COLUMN (2 + NAME_WIDTH + 1)
#define SHORT_REASON 32 /* as quick to read again as to look up */

struct given_reason {
    char *row;
    char *reason;
};

static void given_clear(void *data)
{
    struct given_reason *given = data;

    g_free(given->row);
    g_free(given->reason);
}

void checkup_init(struct checkup *checkup, bool is_live, bool has_opened)
{
    *checkup = (struct checkup){
        .is_live = is_live,
        .has_opened = has_opened,
        .details = g_string_new(NULL),
        .sources = g_string_new(NULL),
        .faults = g_ptr_array_new_with_free_func(g_free),
        .given = g_array_new(FALSE, FALSE, sizeof(struct given_reason)),
    };
    g_array_set_clear_func(checkup->given, given_clear);
}

void checkup_clear(struct checkup *checkup)
{
    g_string_free(checkup->details, TRUE);
    g_string_free(checkup->sources, TRUE);
    g_ptr_array_unref(checkup->faults);
    g_array_unref(checkup->given);
}

void checkup_format_row(GString *out, const char *name, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_string_append_printf(out, "  %-*s ", NAME_WIDTH, name);
    wrap_append(out, text, TEXT_COLUMN);
}

void checkup_state_row(GString *out, const char *name, const char *state, const char *text)
{
    g_string_append_printf(out, "  %-*s %-*s ", NAME_WIDTH, name, STATE_WIDTH, state);
    wrap_append(out, text, TEXT_COLUMN + STATE_WIDTH + 1);
}

/* Only where `clause` ends one: "on CPUs 0-1" is not in "on CPUs 0-15". */
static void replace_clause(GString *text, const char *clause, const char *replacement)
{
    for (const char *end = ";)\n"; *end; end++) {
        g_autofree char *before = g_strdup_printf("%s%c", clause, *end);
        g_autofree char *after = g_strdup_printf("%s%c", replacement, *end);

        g_string_replace(text, before, after, 0);
    }
}

char *checkup_once(const struct checkup *checkup, const char *name, const char *reason)
{
    GString *text = g_string_append_c(g_string_new(reason), '\n');

    for_each_item(const struct given_reason, given, checkup->given) {
        g_autofree char *reference = g_str_equal(given->row, name)
                                         ? g_strdup("as above")
                                         : g_strconcat("as for ", given->row, NULL);

        replace_clause(text, given->reason, reference);
    }
    g_string_truncate(text, text->len - 1);
    if (text->len > SHORT_REASON && g_str_equal(text->str, reason))
        g_array_append_vals(checkup->given,
                            &(struct given_reason){ g_strdup(name), g_strdup(reason) }, 1);
    return g_string_free(text, FALSE);
}

const char *checkup_without_state(const char *reason, enum event_state state)
{
    const char *said = state == EVENT_UNSUPPORTED ? "not supported" : event_state_name(state);

    return g_str_has_prefix(reason, said) && g_str_has_prefix(reason + strlen(said), " on ")
               ? reason + strlen(said) + 1
               : reason;
}

void checkup_source(const struct checkup *checkup, const char *name, enum source_state state,
                    const char *reason)
{
    g_autofree char *text =
        checkup_once(checkup, name, checkup_without_state(reason, EVENT_COUNTING));

    checkup_state_row(checkup->sources, name, source_state_name(state), text);
}
