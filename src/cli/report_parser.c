#include "cli/report_parser.h"

#include "cli/report_recipe.h"
#include "cli/report_runs.h"
#include "cli/report_spread.h"
#include "cli/report_tree.h"
#include "formats/report.h"
#include "util/clock.h"
#include "util/each.h"

#include <string.h>

#define EVENT_LIMIT 256
#define WARNING_LIMIT 1000
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct parser {
    struct report *report;
    char *rest;  /* of the line; NULL at its end */
    bool faulty; /* a field was missing or malformed */
    bool inside; /* between a report's first line and its last */
    bool is_earlier_launch;
    unsigned reports;
    struct report_process process;
    struct process_parts *parts;
    struct measure measure; /* of this line */
    /* What this report's numbers refer to. */
    GPtrArray *counted;
    GPtrArray *sampled;
    GPtrArray *regions;
    GPtrArray *paths;
    GArray *recipes; /* struct report_recipe */
    GPtrArray *modules;
};

static char *take_word(struct parser *parser)
{
    char *word = strsep(&parser->rest, " ");

    parser->faulty |= !word || !*word;
    return word ?: "";
}

static bool take_if(struct parser *parser, const char *mark)
{
    const char *rest = parser->rest;

    if (!rest || *rest != *mark || (rest[1] && rest[1] != ' '))
        return false;
    take_word(parser);
    return true;
}

/* Most of a report is numbers, and GLib's parser would take most of the time. */
static uint64_t take_number(struct parser *parser)
{
    uint64_t number = 0;

    for (const char *digit = take_word(parser); *digit; digit++)
        parser->faulty |= *digit < '0' || *digit > '9' ||
                          __builtin_mul_overflow(number, 10, &number) ||
                          __builtin_add_overflow(number, *digit - '0', &number);
    return number;
}

static char *take_text(struct parser *parser)
{
    g_autofree char *text =
        g_uri_unescape_string(take_if(parser, REPORT_NOTHING) ? "" : take_word(parser), NULL);

    parser->faulty |= !text;
    return g_string_chunk_insert_const(parser->report->texts, text ?: "");
}

/* The item that a number from 1 refers to; NULL for 0, which is a fault unless `optional`. */
static void *take_reference(struct parser *parser, const GPtrArray *items, bool optional)
{
    const uint64_t number = take_number(parser);

    parser->faulty |= number > items->len || (!number && !optional);
    return number && number <= items->len ? items->pdata[number - 1] : NULL;
}

static void parse_info(struct parser *parser)
{
    const char *key = take_word(parser);

    /* What has been added cannot be left out any more. */
    parser->faulty |=
        (g_str_equal(key, "run") || g_str_equal(key, "launched")) && parser->regions->len;
    for (const struct process_field *field = process_fields; field->key; field++) {
        if (!g_str_equal(key, field->key))
            continue;
        if (field->is_text)
            G_STRUCT_MEMBER(char *, &parser->process, field->offset) = take_text(parser);
        else
            G_STRUCT_MEMBER(uint64_t, &parser->process, field->offset) = take_number(parser);
    }
    if (!parser->regions->len)
        parser->is_earlier_launch = report_skips_launch(parser->report, &parser->process);
}

static void parse_warning(struct parser *parser)
{
    if (parser->report->warnings->len < WARNING_LIMIT)
        report_warn(parser->report, take_text(parser));
}

/* Finds or adds. `spec` is one of the report's texts. */
static struct report_event *event_named(struct parser *parser, GPtrArray *all, char *spec)
{
    for_each_pointer(struct report_event, known, all)
        if (known->spec == spec)
            return known;

    const struct report_event event = { .spec = spec, .unit = "count", .index = all->len };
    g_ptr_array_add(all, g_memdup2(&event, sizeof(event)));
    parser->faulty |= all->len > EVENT_LIMIT;
    return all->pdata[event.index];
}

static struct report_event *take_event(struct parser *parser, GPtrArray *all, GPtrArray *own)
{
    struct report_event *event = event_named(parser, all, take_text(parser));

    parser->faulty |= g_ptr_array_find(own, event, NULL);
    g_ptr_array_add(own, event);
    event->unit = take_text(parser);
    event->user_only |= g_str_equal(take_word(parser), "user");
    if (!take_if(parser, REPORT_NOTHING))
        event->problem = take_text(parser);
    return event;
}

static void parse_event(struct parser *parser)
{
    take_event(parser, parser->report->counted, parser->counted);
}

static void parse_sampled(struct parser *parser)
{
    struct report_event *event = take_event(parser, parser->report->sampled, parser->sampled);

    event->period = take_number(parser);
    event->lost += take_number(parser);
    event->throttled += take_number(parser);
}

static void parse_recipe(struct parser *parser)
{
    const char *preset = take_text(parser);
    const char *formulas = take_text(parser);
    const uint64_t count = take_number(parser);
    const char *symbols[FORMULA_INPUTS + 1] = { 0 };
    struct report_recipe recipe = { 0 };

    parser->faulty |= count > FORMULA_INPUTS || parser->recipes->len == LAYOUT_EVENT_LIMIT;
    for (unsigned i = 0; !parser->faulty && i < count; i++) {
        symbols[i] = take_text(parser);

        struct report_event *input = take_reference(parser, parser->counted, false);
        if (input)
            input->is_ingredient = true;
        recipe.inputs[i] = input;
    }
    /* A later release may have formulas that this one cannot work out. */
    if (parser->faulty || !formulas_compile(&recipe.formulas, formulas, symbols, 0))
        return;
    for (unsigned i = 0; i < recipe.formulas.count; i++) {
        g_autofree char *name = g_strconcat(preset, ".", recipe.formulas.names[i], NULL);
        struct report_event *figure =
            event_named(parser, parser->report->counted,
                        g_string_chunk_insert_const(parser->report->texts, name));

        figure->is_figure = true;
        recipe.figures[i] = figure;
    }
    g_array_append_val(parser->recipes, recipe);
}

/* It lasts until the next line. */
static const struct measure *take_measure(struct parser *parser)
{
    struct measure *measure = &parser->measure;

    measure->amount_count = MIN(parser->report->counted->len, EVENT_LIMIT);
    memset(measure->amounts, 0, measure->amount_count * sizeof(struct amount));
    for (enum extent extent = 0; extent < EXTENT_COUNT; extent++)
        measure->time[extent] = take_number(parser);
    for_each_pointer(const struct report_event, event, parser->counted) {
        struct amount *amount = &measure->amounts[event->index];

        for (enum extent extent = 0; extent < EXTENT_COUNT; extent++) {
            amount->parts[extent] = !take_if(parser, REPORT_NOTHING);
            amount->sums[extent] = amount->parts[extent] ? take_number(parser) : 0;
        }
        amount->has_share = !take_if(parser, REPORT_NOTHING);
        amount->share = amount->has_share ? take_number(parser) : 0;
    }
    for_each_item(const struct report_recipe, recipe, parser->recipes)
        report_recipe_apply(recipe, measure);
    return measure;
}

static void parse_region(struct parser *parser)
{
    char *name = take_text(parser);
    struct report_region *region = g_hash_table_lookup(parser->report->by_name, name);

    if (!region) {
        region = g_new0(struct report_region, 1);
        region->name = name;
        g_hash_table_insert(parser->report->by_name, name, region);
        g_ptr_array_add(parser->report->regions, region);
    }
    g_ptr_array_add(parser->regions, region);

    const uint64_t calls = take_number(parser);
    region->calls += calls;
    region->mismatches += take_number(parser);
    measure_add(&region->measure, take_measure(parser));
    process_parts_add_region(parser->parts, region, calls, &parser->measure);
}

static void add_open(struct open_calls *sum, struct open_calls more)
{
    sum->count += more.count;
    sum->time += more.time;
}

static void parse_path(struct parser *parser)
{
    struct report *report = parser->report;
    struct report_region *region = take_reference(parser, parser->regions, false);
    const uint64_t thread = take_number(parser);
    struct report_path *parent = take_if(parser, REPORT_NOTHING)
                                     ? NULL
                                     : take_reference(parser, parser->paths, true) ?: report->root;
    const uint64_t calls = take_number(parser);
    struct open_calls open = { !take_if(parser, REPORT_NOTHING) };

    open.time = open.count ? take_number(parser) : 0;

    const struct measure *measure = take_measure(parser);
    if (parser->faulty || !region)
        return;

    struct report_path *path = report_path_under(report, parent, region);
    g_ptr_array_add(parser->paths, path);
    path->calls += calls;
    measure_add(&path->measure, measure);
    add_open(&path->open, open);
    add_open(&region->open, open);
    if (parent && parent == report->root) {
        measure_add(&parent->measure, measure);
        add_open(&parent->open, open);
    }
    process_parts_add_path(parser->parts, region, thread, calls, open, measure);
}

static void parse_module(struct parser *parser)
{
    char *path = take_text(parser);
    char *build_id = take_text(parser);
    g_autofree char *key = g_strconcat(build_id, " ", path, NULL);
    struct report_module *module = g_hash_table_lookup(parser->report->modules, key);

    if (!module) {
        module = g_memdup2(&(struct report_module){ path, build_id, UINT64_MAX },
                           sizeof(struct report_module));
        g_hash_table_insert(parser->report->modules, g_steal_pointer(&key), module);
    }
    module->started = MIN(module->started, parser->process.started);
    g_ptr_array_add(parser->modules, module);
}

static void parse_sample(struct parser *parser)
{
    struct report_sample sample = { .region = take_reference(parser, parser->regions, true) };

    sample.event = take_reference(parser, parser->sampled, false);
    sample.in_kernel = take_if(parser, REPORT_KERNEL);
    sample.module = sample.in_kernel ? NULL : take_reference(parser, parser->modules, true);
    sample.offset = take_number(parser);
    sample.samples = take_number(parser);
    sample.weight = take_number(parser);
    g_array_append_val(parser->report->samples, sample);
}

static void parse_call(struct parser *parser)
{
    if (!parser->report->calls)
        return;

    struct report_call call = { take_reference(parser, parser->regions, false),
                                parser->process.pid };
    call.thread = take_number(parser);
    call.end = take_number(parser);
    measure_add(&call.measure, take_measure(parser));
    g_array_append_val(parser->report->calls, call);
}

static bool is_left_out(const struct parser *parser)
{
    return parser->is_earlier_launch ||
           (parser->report->only_run &&
            !g_str_equal(parser->report->only_run, parser->process.run));
}

static void add_to_run(struct report *report, const struct report_process *process)
{
    struct report_run *run = g_hash_table_lookup(report->runs, process->run);
    const uint64_t started = process->started * SECOND + process->started_ns;

    if (!run) {
        run = g_new0(struct report_run, 1);
        g_hash_table_insert(report->runs, process->run, run);
    }
    if (!run->processes || started < run->started)
        *run = (struct report_run){ process->run, process->program, started, run->processes };
    run->processes++;
}

static void parse_end(struct parser *parser)
{
    add_to_run(parser->report, &parser->process);
    report_note_launch(parser->report, &parser->process);
    if (!is_left_out(parser))
        g_array_append_val(parser->report->processes, parser->process);
    process_parts_end(parser->parts);
    parser->reports++;
    parser->inside = false;
}

static bool parse_first_line(struct parser *parser, GError **error)
{
    if (g_str_has_prefix(parser->rest, BYTE_ORDER_MARK))
        parser->rest += strlen(BYTE_ORDER_MARK);
    if (!g_str_equal(take_word(parser), REPORT_MAGIC))
        return fail(error, ERROR_INVALID, "not a report of libhwperf");
    if (!g_str_equal(take_word(parser), REPORT_VERSION))
        return fail(error, ERROR_INVALID, "the report's format is newer than this hwperf");
    parser->inside = true;
    parser->is_earlier_launch = false;
    parser->process = (struct report_process){
        "",
        "",
        "",
        "",
        .run = g_string_chunk_insert_const(parser->report->texts, ""),
        .rank = NOT_GIVEN,
        .ranks = NOT_GIVEN,
        .launched = NOT_GIVEN,
    };
    parser->paths->len = parser->recipes->len = 0;
    parser->counted->len = parser->sampled->len = parser->regions->len = parser->modules->len = 0;
    return true;
}

bool parser_take_line(struct parser *parser, char *line, GError **error)
{
    static const struct {
        const char *kind;
        void (*parse)(struct parser *parser);
    } kinds[] = {
        { "call", parse_call },       { "sample", parse_sample },   { "region", parse_region },
        { "module", parse_module },   { "info", parse_info },       { "event", parse_event },
        { "sampled", parse_sampled }, { "warning", parse_warning }, { "end", parse_end },
        { "path", parse_path },       { "recipe", parse_recipe },
    };
    char *end = strchr(line, '\n');

    parser->rest = line;
    if (end)
        *end = '\0';
    /* Mail and editors add these. */
    if (!*g_strchomp(line) && end)
        return true;
    if (!parser->inside)
        return parse_first_line(parser, error);
    if (!end && !g_str_equal(line, "end"))
        return fail(error, ERROR_INVALID, "the report is cut short, or the line is too long");

    const char *kind = take_word(parser);
    if (is_left_out(parser) && !g_str_equal(kind, "info") && !g_str_equal(kind, "end"))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_str_equal(kind, kinds[i].kind)) {
            kinds[i].parse(parser);
            break;
        }
    }
    return !parser->faulty || fail(error, ERROR_INVALID, "a field is missing or malformed");
}

struct parser *parser_new(struct report *report)
{
    const struct parser parser = {
        report,
        .parts = process_parts_new(report),
        .measure = { .parts = 1, .amounts = g_new(struct amount, EVENT_LIMIT) },
        .counted = g_ptr_array_new(),
        .sampled = g_ptr_array_new(),
        .regions = g_ptr_array_new(),
        .paths = g_ptr_array_new(),
        .recipes = g_array_new(FALSE, FALSE, sizeof(struct report_recipe)),
        .modules = g_ptr_array_new(),
    };

    return g_memdup2(&parser, sizeof(parser));
}

void parser_free(struct parser *parser)
{
    g_ptr_array_unref(parser->modules);
    g_array_unref(parser->recipes);
    g_ptr_array_unref(parser->paths);
    g_ptr_array_unref(parser->regions);
    g_ptr_array_unref(parser->sampled);
    g_ptr_array_unref(parser->counted);
    g_free(parser->measure.amounts);
    process_parts_free(parser->parts);
    g_free(parser);
}

bool parser_is_inside(const struct parser *parser)
{
    return parser->inside;
}

unsigned parser_reports(const struct parser *parser)
{
    return parser->reports;
}
