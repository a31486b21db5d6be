/* Parses the format that docs/regions.md describes. */
#include "cli/report_data.h"

#include "formats/report.h"
#include "util/each.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define LINE_LIMIT 65536
#define EVENT_LIMIT 256
#define WARNING_LIMIT 1000
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct parser {
    struct report *report;
    char *rest;  /* of the line; NULL at its end */
    bool faulty; /* a field was missing or malformed */
    bool inside; /* between a report's first line and its last */
    struct report_process process;
    /* What this report's numbers refer to. */
    GPtrArray *counted;
    GPtrArray *sampled;
    GPtrArray *regions;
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

    for (const struct process_field *field = process_fields; field->key; field++) {
        if (!g_str_equal(key, field->key))
            continue;
        if (field->is_text)
            G_STRUCT_MEMBER(char *, &parser->process, field->offset) = take_text(parser);
        else
            G_STRUCT_MEMBER(uint64_t, &parser->process, field->offset) = take_number(parser);
    }
}

static void parse_warning(struct parser *parser)
{
    if (parser->report->warnings->len < WARNING_LIMIT)
        report_warn(parser->report, take_text(parser));
}

static struct report_event *take_event(struct parser *parser, GPtrArray *all, GPtrArray *own)
{
    struct report_event *event = NULL;
    char *spec = take_text(parser);

    for_each_pointer(struct report_event, known, all)
        if (known->spec == spec)
            event = known;
    if (!event) {
        event = g_memdup2(&(struct report_event){ .spec = spec, .index = all->len },
                          sizeof(struct report_event));
        g_ptr_array_add(all, event);
    }
    parser->faulty |= all->len > EVENT_LIMIT || g_ptr_array_find(own, event, NULL);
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

static void take_measure(struct parser *parser, struct measure *measure)
{
    const unsigned count = parser->report->counted->len;

    measure->amounts = g_renew(struct amount, measure->amounts, count);
    while (measure->amount_count < count)
        measure->amounts[measure->amount_count++] = (struct amount){ .share = REPORT_WHOLE_SHARE };
    measure->parts++;
    for (enum extent extent = 0; extent < EXTENT_COUNT; extent++)
        measure->time[extent] += take_number(parser);
    for_each_pointer(const struct report_event, event, parser->counted) {
        struct amount *amount = &measure->amounts[event->index];

        for (enum extent extent = 0; extent < EXTENT_COUNT; extent++) {
            if (take_if(parser, REPORT_NOTHING))
                continue;
            amount->sums[extent] += take_number(parser);
            amount->parts[extent]++;
        }
        if (!take_if(parser, REPORT_NOTHING)) {
            const uint64_t share = take_number(parser);

            amount->share = MIN(amount->share, share);
            amount->has_share = true;
        }
    }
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
    region->calls += take_number(parser);
    region->mismatches += take_number(parser);
    take_measure(parser, &region->measure);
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
    take_measure(parser, &call.measure);
    g_array_append_val(parser->report->calls, call);
}

static void parse_end(struct parser *parser)
{
    g_array_append_val(parser->report->processes, parser->process);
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
    parser->process = (struct report_process){ "", "", "", "" };
    parser->counted->len = parser->sampled->len = parser->regions->len = parser->modules->len = 0;
    return true;
}

static bool parse_line(struct parser *parser, char *line, GError **error)
{
    static const struct {
        const char *kind;
        void (*parse)(struct parser *parser);
    } kinds[] = {
        { "call", parse_call },       { "sample", parse_sample },   { "region", parse_region },
        { "module", parse_module },   { "info", parse_info },       { "event", parse_event },
        { "sampled", parse_sampled }, { "warning", parse_warning }, { "end", parse_end },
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
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_str_equal(kind, kinds[i].kind)) {
            kinds[i].parse(parser);
            break;
        }
    }
    return !parser->faulty || fail(error, ERROR_INVALID, "a field is missing or malformed");
}

static bool parse_file(struct parser *parser, gzFile file, const char *path, GError **error)
{
    g_autofree char *line = g_malloc(LINE_LIMIT);
    const unsigned earlier = parser->report->processes->len;
    size_t number = 0;
    int code = Z_OK;

    while (gzgets(file, line, LINE_LIMIT)) {
        number++;
        if (!parse_line(parser, line, error)) {
            g_prefix_error(error, "%s:%zu: ", path, number);
            return false;
        }
    }

    const char *problem = gzerror(file, &code); /* it begins with the path */
    if (code != Z_OK)
        return fail(error, ERROR_INVALID, "%s", problem);
    if (!parser->inside && parser->report->processes->len == earlier)
        return fail(error, ERROR_INVALID,
                    "%s is empty: the program is still running, or did not end through exit()",
                    path);
    return !parser->inside || fail(error, ERROR_INVALID, "%s: the report is cut short", path);
}

bool report_read(struct report *report, const char *path, GError **error)
{
    gzFile file = g_str_equal(path, "-") ? gzdopen(dup(STDIN_FILENO), "r") : gzopen(path, "re");

    if (!file)
        return fail(error, ERROR_FAILED, "%s: %s", path, g_strerror(errno));

    g_autoptr(GPtrArray) counted = g_ptr_array_new();
    g_autoptr(GPtrArray) sampled = g_ptr_array_new();
    g_autoptr(GPtrArray) regions = g_ptr_array_new();
    g_autoptr(GPtrArray) modules = g_ptr_array_new();
    struct parser parser = {
        report, .counted = counted, .sampled = sampled, .regions = regions, .modules = modules,
    };
    const bool done = parse_file(&parser, file, path, error);
    gzclose(file);
    return done;
}
