#include "sources/sampling/settings.h"

#include "plan/config.h"
#include "util/files.h"

#include <inttypes.h>
#include <unistd.h>

struct sampling_config sampling_config_defaults(void)
{
    return (struct sampling_config){ .options = { .frequency = 99,
                                                  .buffer = 256 * KIB,
                                                  .instances = 4000,
                                                  .idle = 60,
                                                  .records = 16384,
                                                  .group = NO_GROUP } };
}

void sampling_config_clear(struct sampling_config *config)
{
    g_free(config->event.text);
    g_free(config->companion.text);
}

static bool set_spec(struct sampled_spec *spec, const struct setting *setting)
{
    *spec = (struct sampled_spec){ g_strdup(setting->value), setting->line };
    return true;
}

bool sampling_set_event(struct config *config, const struct setting *setting, GError **error)
{
    (void)error;
    return set_spec(&config->sampling.event, setting);
}

bool sampling_set_companion(struct config *config, const struct setting *setting, GError **error)
{
    (void)error;
    return set_spec(&config->sampling.companion, setting);
}

static bool parse_between(const struct setting *setting, uint64_t least, uint64_t most,
                          uint64_t *result, GError **error)
{
    uint64_t number = 0;

    if (!number_parse(setting->value, &number) || number < least || number > most)
        return fail(error, ERROR_INVALID,
                    "'%s' must be a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                    setting->key, least, most, setting->value);
    *result = number;
    return true;
}

static bool set_between(const struct setting *setting, uint32_t least, uint32_t most,
                        uint32_t *field, GError **error)
{
    uint64_t number = *field;
    const bool valid = parse_between(setting, least, most, &number, error);

    *field = (uint32_t)number;
    return valid;
}

static bool claim_rate(struct sampling_config *config, GError **error)
{
    if (config->has_rate)
        return fail(error, ERROR_INVALID, "set either 'frequency' or 'period', not both");
    config->has_rate = true;
    return true;
}

bool sampling_set_frequency(struct config *config, const struct setting *setting, GError **error)
{
    return claim_rate(&config->sampling, error) &&
           set_between(setting, 1, 100000, &config->sampling.options.frequency, error);
}

bool sampling_set_period(struct config *config, const struct setting *setting, GError **error)
{
    return claim_rate(&config->sampling, error) &&
           parse_between(setting, 1, INT64_MAX, &config->sampling.options.period, error);
}

bool sampling_set_stacks(struct config *config, const struct setting *setting, GError **error)
{
    static const char *const yes[] = { "yes", "true", "on", "1", NULL };
    static const char *const no[] = { "no", "false", "off", "0", NULL };
    g_autofree char *word = g_ascii_strdown(setting->value, -1);

    config->sampling.options.stacks = g_strv_contains(yes, word);
    return config->sampling.options.stacks || g_strv_contains(no, word) ||
           fail(error, ERROR_INVALID, "'stacks' must be yes or no, not '%s'", setting->value);
}

bool sampling_set_buffer(struct config *config, const struct setting *setting, GError **error)
{
    uint64_t kib = 0;

    if (!parse_between(setting, (uint64_t)getpagesize() / KIB, 65536, &kib, error))
        return false;
    if (kib & (kib - 1))
        return fail(error, ERROR_INVALID, "'buffer' must be a power of two, in KiB");
    config->sampling.options.buffer = (uint32_t)(kib * KIB);
    return true;
}

bool sampling_set_instances(struct config *config, const struct setting *setting, GError **error)
{
    return set_between(setting, 1, 100000, &config->sampling.options.instances, error);
}

bool sampling_set_idle(struct config *config, const struct setting *setting, GError **error)
{
    return set_between(setting, 1, 86400, &config->sampling.options.idle, error);
}

bool sampling_set_records(struct config *config, const struct setting *setting, GError **error)
{
    return set_between(setting, 0, 1000000, &config->sampling.options.records, error);
}
