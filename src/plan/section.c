#include "plan/section.h"

#include "util/files.h"

#include <grp.h>
#include <inttypes.h>

bool setting_number(const struct setting *setting, uint64_t least, uint64_t most, uint64_t *number,
                    GError **error)
{
    uint64_t parsed = 0;

    if (!number_parse(setting->value, &parsed) || parsed < least || parsed > most)
        return fail(error, ERROR_INVALID,
                    "'%s' must be a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                    setting->key, least, most, setting->value);
    *number = parsed;
    return true;
}

bool key_set_number(void *field, const struct key *key, const struct setting *setting,
                    GError **error)
{
    uint64_t number = *(uint32_t *)field;
    const bool valid = setting_number(setting, key->least, key->most, &number, error);

    *(uint32_t *)field = (uint32_t)number;
    return valid;
}

bool key_set_flag(void *field, const struct key *key, const struct setting *setting, GError **error)
{
    static const char *const yes[] = { "yes", "true", "on", "1", NULL };
    static const char *const no[] = { "no", "false", "off", "0", NULL };
    g_autofree char *word = g_ascii_strdown(setting->value, -1);

    *(bool *)field = g_strv_contains(yes, word);
    return *(bool *)field || g_strv_contains(no, word) ||
           fail(error, ERROR_INVALID, "'%s' must be yes or no, not '%s'", key->name,
                setting->value);
}

bool key_set_group(void *field, const struct key *key, const struct setting *setting,
                   GError **error)
{
    const struct group *entry = getgrnam(setting->value);
    uint64_t number = 0;

    (void)key;
    if (!entry && !g_ascii_string_to_unsigned(setting->value, 10, 0, NO_GROUP - 1, &number, NULL))
        return fail(error, ERROR_INVALID, "there is no group '%s'", setting->value);
    *(gid_t *)field = entry ? entry->gr_gid : (gid_t)number;
    return true;
}

bool key_set_text(void *field, const struct key *key, const struct setting *setting, GError **error)
{
    (void)key, (void)error;
    *(struct placed_text *)field = (struct placed_text){ g_strdup(setting->value), setting->line };
    return true;
}
