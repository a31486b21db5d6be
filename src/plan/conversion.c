#include "plan/conversion.h"

#include "perf/processor.h"
#include "plan/conversion_derived.h"
#include "plan/perfevent_tables.h"
#include "util/each.h"

#include <string.h>

#define NAME_COLUMN_LIMIT 40

/* The lines for one name of a processor. Each name is in one heading, so no two headings tie. */
struct target {
    char *processor; /* empty for every machine */
    GPtrArray *lines;
    unsigned claimed_on; /* the line of the heading that perfevent used there, or 0 */
    bool is_printed;
};

struct conversion {
    GPtrArray *targets;
    GString *out;
    unsigned left_out;
};

static void target_free(void *data)
{
    struct target *target = data;

    g_free(target->processor);
    g_ptr_array_unref(target->lines);
    g_free(target);
}

static struct target *target_for(struct conversion *conversion, const char *processor)
{
    for_each_pointer(struct target, target, conversion->targets)
        if (g_str_equal(target->processor, processor))
            return target;

    struct target *added = g_new(struct target, 1);
    *added = (struct target){ g_strdup(processor), g_ptr_array_new() };
    g_ptr_array_add(conversion->targets, added);
    return added;
}

static void leave_out(struct conversion *conversion, const struct perfevent_line *line,
                      const char *reason)
{
    g_string_append_printf(conversion->out, LEFT_OUT ", line %u: %s: %s\n", line->number,
                           line->text, reason);
    conversion->left_out++;
}

/* Each target once. It comments on the tables that it does not know. */
static GPtrArray *targets_of(struct conversion *conversion, const struct perfevent_section *section)
{
    GPtrArray *targets = g_ptr_array_new();

    for (char **table = section->words; *table; table++) {
        const char *processors = perfevent_table_processors(*table);
        g_auto(GStrv) names = g_strsplit(processors ?: "", " ", -1);

        if (!processors) {
            g_string_append_printf(conversion->out,
                                   LEFT_OUT ", line %u: [%s]: hwperf knows no such processor\n",
                                   section->number, *table);
            conversion->left_out++;
            continue;
        }
        for (unsigned i = 0; i < MAX(g_strv_length(names), 1); i++) {
            struct target *target = target_for(conversion, names[i] ?: "");

            if (!g_ptr_array_find(targets, target, NULL))
                g_ptr_array_add(targets, target);
        }
    }
    return targets;
}

/* perfevent uses only the first section that fits. One for uncore units is meant to add to it. */
static void distribute_tables(struct conversion *conversion,
                              const struct perfevent_section *section)
{
    g_autoptr(GPtrArray) targets = targets_of(conversion, section);
    g_autofree char *reason = g_strdup(section->number ? "its heading is left out"
                                                       : "perfevent ignores it without a heading");
    bool only_adds = true;
    bool is_used = false;

    for (char **table = section->words; *table; table++)
        only_adds &= perfevent_table_is_unit(*table);
    for_each_pointer(struct target, target, targets) {
        if (target->claimed_on && !only_adds) {
            g_free(reason);
            reason = g_strdup_printf("perfevent used the section on line %u instead",
                                     target->claimed_on);
            continue;
        }
        if (!only_adds)
            target->claimed_on = section->number;
        g_ptr_array_extend(target->lines, section->lines, NULL, NULL);
        is_used = true;
    }
    if (!is_used)
        for_each_pointer(const struct perfevent_line, line, section->lines)
            leave_out(conversion, line, reason);
}

static void distribute(struct conversion *conversion, const GPtrArray *sections)
{
    target_for(conversion, "");
    for_each_pointer(const struct perfevent_section, section, sections) {
        if (section->kind == SECTION_TABLES)
            distribute_tables(conversion, section);
        if (section->kind == SECTION_DYNAMIC)
            for_each_pointer(struct perfevent_line, line, section->lines)
                g_ptr_array_add(target_for(conversion, perfevent_pmu_vendor(line->event))->lines,
                                line);
    }
}

/* Takes the targets that have the same lines as `first`. The caller frees their names. */
static char *take_alike(const struct conversion *conversion, const struct target *first)
{
    GString *names = g_string_new(NULL);

    for_each_pointer(struct target, target, conversion->targets) {
        if (target->lines->len != first->lines->len || !*target->processor != !*first->processor ||
            memcmp(target->lines->pdata, first->lines->pdata, first->lines->len * sizeof(void *)) !=
                0)
            continue;
        target->is_printed = true;
        g_string_append_printf(names, "%s%s", names->len ? " " : "", target->processor);
    }
    return g_string_free(names, FALSE);
}

static void print_remarks(GString *out, const struct spelling *spelling)
{
    const struct perfevent_line *line = spelling->line;
    const bool is_moved = !spelling_is_uncore(spelling);

    if (spelling->boxes)
        g_string_append_printf(out, "  # all %u boxes", spelling->boxes);
    if (is_moved && line->place == ON_GIVEN_CPU)
        g_string_append_printf(out, "  # no longer only on cpu%u", line->cpu);
    else if (is_moved && line->place != ON_EACH_CPU)
        g_string_append_printf(out, "  # no longer only on one CPU%s",
                               line->place == ON_EACH_NODE ? " of each node" : "");
    if (line->comment)
        g_string_append_printf(out, "  # %s", line->comment);
}

static void print_events(struct conversion *conversion, const GArray *spellings)
{
    size_t width = 0;

    for_each_item(const struct spelling, spelling, spellings)
        if (spelling->name && strlen(spelling->name) <= NAME_COLUMN_LIMIT)
            width = MAX(width, strlen(spelling->name));
    for_each_item(const struct spelling, spelling, spellings) {
        if (!spelling->spec) {
            leave_out(conversion, spelling->line, spelling->refusal);
        } else if (!spelling->is_repeat) {
            g_string_append_printf(conversion->out, "%-*s = %s", (int)width, spelling->name,
                                   spelling->spec);
            print_remarks(conversion->out, spelling);
            g_string_append_c(conversion->out, '\n');
        }
    }
}

static void heading_clear(void *data)
{
    struct converted_heading *heading = data;

    g_free(heading->text);
    g_array_unref(heading->spellings);
}

/* Returns a struct converted_heading for each. */
static GArray *print_headings(struct conversion *conversion, const GPtrArray *sections)
{
    GArray *headings = g_array_new(FALSE, FALSE, sizeof(struct converted_heading));
    struct speller *speller = speller_new(sections);

    g_array_set_clear_func(headings, heading_clear);
    for_each_pointer(const struct target, target, conversion->targets) {
        if (target->is_printed || !target->lines->len)
            continue;

        g_autofree char *names = take_alike(conversion, target);
        const struct converted_heading heading = {
            g_strdup_printf("[events%s%s]", *names ? " " : "", names),
            speller_spell(speller, target->lines, names),
        };
        g_string_append_printf(conversion->out, "\n%s\n", heading.text);
        if (target->claimed_on && processor_name_rank(target->processor) <= RANK_VENDOR)
            g_string_append_printf(conversion->out,
                                   "# The section on line %u was a fallback. Its events now also "
                                   "count where a narrower heading fits.\n",
                                   target->claimed_on);
        print_events(conversion, heading.spellings);
        g_array_append_val(headings, heading);
    }
    speller_free(speller);
    return headings;
}

GString *conversion_run(const char *path, const GString *perfevent, unsigned *left_out,
                        GError **error)
{
    g_autoptr(GPtrArray) sections = perfevent_parse(path, perfevent, error);

    if (!sections)
        return NULL;

    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func(target_free);
    struct conversion conversion = {
        targets,
        g_string_new(
            "# Made by 'hwperf convert' from a perfevent.conf, whose line numbers the "
            "comments give.\n"
            "# The default presets count too. A NAME is best changed before its first use.\n"),
    };
    distribute(&conversion, sections);

    g_autoptr(GArray) headings = print_headings(&conversion, sections);
    *left_out += conversion.left_out + conversion_add_derived(sections, headings, conversion.out);
    return conversion.out;
}
