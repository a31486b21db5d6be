#include "sources/sampling/settings.h"

#include <unistd.h>

static void init_settings(void *settings)
{
    ((struct sampling_settings *)settings)->options = (struct sampling_options){
        .frequency = 99,
        .stack_copy = 16,
        .instances = 4000,
        .idle = 60,
        .records = 16384,
        .group = NO_GROUP,
    };
}

static void clear_settings(void *data)
{
    const struct sampling_settings *settings = data;

    g_free(settings->event.text);
    g_free(settings->companion.text);
}

static bool set_rate(void *field, const struct key *key, const struct setting *setting,
                     GError **error)
{
    struct sampling_settings *settings = field;

    if (settings->has_rate)
        return fail(error, ERROR_INVALID, "set either 'frequency' or 'period', not both");
    settings->has_rate = true;
    return g_str_equal(key->name, "period")
               ? setting_number(setting, key->least, key->most, &settings->options.period, error)
               : key_set_number(&settings->options.frequency, key, setting, error);
}

static bool set_buffer(void *field, const struct key *key, const struct setting *setting,
                       GError **error)
{
    uint64_t kib = 0;

    if (!setting_number(setting, (uint64_t)getpagesize() / KIB, key->most, &kib, error))
        return false;
    if (kib & (kib - 1))
        return fail(error, ERROR_INVALID, "'buffer' must be a power of two, in KiB");
    *(uint32_t *)field = (uint32_t)(kib * KIB);
    return true;
}

static bool set_stacks(void *field, const struct key *key, const struct setting *setting,
                       GError **error)
{
    bool is_wanted = false;

    if (g_ascii_strcasecmp(setting->value, "frame-pointers") == 0)
        *(enum stacks *)field = STACKS_BY_FRAME_POINTERS;
    else if (key_set_flag(&is_wanted, key, setting, NULL))
        *(enum stacks *)field = is_wanted ? STACKS_UNWOUND : STACKS_NONE;
    else
        return fail(error, ERROR_INVALID, "'stacks' must be yes, no or frame-pointers, not '%s'",
                    setting->value);
    return true;
}

#define AT(member) offsetof(struct sampling_settings, member)

static const struct key keys[] = {
    { "event", key_set_text, AT(event) },
    { "companion", key_set_text, AT(companion) },
    { "frequency", set_rate, .least = 1, 100000 },
    { "period", set_rate, .least = 1, INT64_MAX },
    { "stacks", set_stacks, AT(options.stacks) },
    { "stack_copy", key_set_number, AT(options.stack_copy), 1, 60 },
    { "private_names", key_set_flag, AT(options.private_names) },
    { "buffer", set_buffer, AT(options.buffer), .most = 65536 },
    { "instances", key_set_number, AT(options.instances), 1, 100000 },
    { "idle", key_set_number, AT(options.idle), 1, 86400 },
    { "records", key_set_number, AT(options.records), 0, 1000000 },
    { "group", key_set_group, AT(options.group) },
    { 0 },
};

const struct section sampling_section = {
    .name = "sampling",
    .keys = keys,
    .size = sizeof(struct sampling_settings),
    .init = init_settings,
    .clear = clear_settings,
};
