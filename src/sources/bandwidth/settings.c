#include "sources/bandwidth/settings.h"

#include "util/each.h"
#include "util/nearest.h"

#include <string.h>

#define NODE_LIMIT 1024 /* the kernel's largest MAX_NUMNODES */
#define DIMM_LIMIT 256
#define BYTES_PER_COUNT_LIMIT (1U << 30)

const char *const direction_keys[DIRECTION_COUNT] = { "read", "write", "total" };

static void init_settings(void *settings)
{
    ((struct bandwidth_settings *)settings)->nodes =
        g_array_new(FALSE, TRUE, sizeof(struct configured_node));
}

static void clear_settings(void *data)
{
    const struct bandwidth_settings *settings = data;

    for_each_item(const struct configured_node, node, settings->nodes)
        g_strfreev(node->channels);
    for (enum direction direction = 0; direction < DIRECTION_COUNT; direction++)
        g_strfreev(settings->directions[direction].specs);
    g_array_unref(settings->nodes);
}

const struct configured_node *bandwidth_settings_node(const struct bandwidth_settings *settings,
                                                      int number)
{
    for_each_item(const struct configured_node, node, settings->nodes)
        if (node->number == number)
            return node;
    return NULL;
}

static bool set_count(const struct setting *setting, uint32_t most, uint32_t *field, GError **error)
{
    return key_set_number(field, &(struct key){ .least = 1, .most = most }, setting, error);
}

static bool parse_rate(const char *text, uint64_t *rate, GError **error)
{
    static const struct {
        const char *name;
        double bytes;
    } units[] = {
        { "B/s", 1 },        { "MB/s", 1e6 },     { "GB/s", 1e9 },     { "TB/s", 1e12 },
        { "MiB/s", 0x1p20 }, { "GiB/s", 0x1p30 }, { "TiB/s", 0x1p40 },
    };
    char *unit = NULL;
    const double number = g_ascii_strtod(text, &unit);

    unit += strspn(unit, " ");
    /* Gb/s is bits, eight times less. */
    for (size_t i = 0; i < G_N_ELEMENTS(units) && !(*unit >= 'A' && *unit <= 'Z' && unit[1] == 'b');
         i++) {
        if (g_ascii_strcasecmp(unit, units[i].name) == 0 && number * units[i].bytes >= 1 &&
            number * units[i].bytes <= 0x1p50) {
            *rate = (uint64_t)(number * units[i].bytes + 0.5);
            return true;
        }
    }
    return fail(error, ERROR_INVALID,
                "'%s' is not a rate in bytes, such as 76.8 GB/s, 71.5 GiB/s or 76800 MB/s", text);
}

/* The words of `text`, trimmed, without empty ones. */
static bool parse_list(const char *text, const char *separators, char ***list, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, separators, -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    for (char **word = words; *word; word++)
        if (*g_strstrip(*word))
            g_strv_builder_add(builder, *word);
    g_strfreev(*list);
    *list = g_strv_builder_end(builder);
    if (**list)
        return true;
    g_clear_pointer(list, g_strfreev);
    return fail(error, ERROR_INVALID, "'%s' names nothing", text);
}

static struct configured_node *node_for(struct bandwidth_settings *settings, int number,
                                        unsigned line)
{
    if (!bandwidth_settings_node(settings, number))
        g_array_append_vals(settings->nodes,
                            &(struct configured_node){ .number = number, .line = line }, 1);
    return (struct configured_node *)bandwidth_settings_node(settings, number);
}

static bool unknown_key(const char *key, const char *node, GError **error)
{
    static const char *const node_keys[] = { "max", "channels", "dimms" };
    struct nearest nearest = nearest_to(key);

    nearest_consider(&nearest, "bytes_per_count");
    for (size_t i = 0; i < DIRECTION_COUNT; i++) {
        g_autofree char *of_node = g_strjoin(".", node, node_keys[i], NULL);

        nearest_consider(&nearest, direction_keys[i]);
        nearest_consider(&nearest, of_node);
    }
    return fail_near(&nearest, NULL, error, "[bandwidth] has no setting '%s'", key);
}

static bool set_any(void *field, const struct key *any, const struct setting *setting,
                    GError **error)
{
    struct bandwidth_settings *settings = field;
    g_autofree char *key = g_ascii_strdown(setting->key, -1);
    g_auto(GStrv) parts = g_strsplit(key, ".", 2);
    const char *value = setting->value;
    uint64_t number = 0;

    (void)any;
    if (g_str_has_suffix(key, "bytes_per_count"))
        settings->bytes_line = setting->line;
    if (g_str_equal(key, "bytes_per_count"))
        return set_count(setting, BYTES_PER_COUNT_LIMIT, &settings->bytes_per_count, error);
    for (enum direction direction = 0; parts[0] && direction < DIRECTION_COUNT; direction++) {
        struct configured_direction *configured = &settings->directions[direction];

        if (!g_str_equal(parts[0], direction_keys[direction]))
            continue;
        if (g_strcmp0(parts[1], "bytes_per_count") == 0)
            return set_count(setting, BYTES_PER_COUNT_LIMIT, &configured->bytes_per_count, error);
        configured->line = setting->line;
        if (!parts[1])
            return parse_list(value, "+", &configured->specs, error);
    }
    if (!g_str_has_prefix(key, "node") ||
        !g_ascii_string_to_unsigned(parts[0] + strlen("node"), 10, 0, NODE_LIMIT - 1, &number,
                                    NULL))
        return unknown_key(setting->key, "node0", error);

    struct configured_node *node = node_for(settings, (int)number, setting->line);
    if (g_strcmp0(parts[1], "max") == 0)
        return parse_rate(value, &node->peak, error);
    if (g_strcmp0(parts[1], "dimms") == 0)
        return set_count(setting, DIMM_LIMIT, &node->dimms, error);
    if (g_strcmp0(parts[1], "channels") != 0)
        return unknown_key(setting->key, parts[0], error);
    node->channels_line = setting->line;
    return parse_list(value, ", ", &node->channels, error);
}

const struct section bandwidth_section = {
    .name = "bandwidth",
    .keys = (const struct key[]){ { NULL, set_any }, { 0 } },
    .size = sizeof(struct bandwidth_settings),
    .init = init_settings,
    .clear = clear_settings,
};
