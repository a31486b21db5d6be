#include "sources/cgroups/settings.h"

#include "sources/numbers.h"

#include <fnmatch.h>
#include <string.h>

static void init_settings(void *settings)
{
    *(struct cgroup_settings *)settings = (struct cgroup_settings){
        .include = g_array_new(FALSE, FALSE, 1),
        .exclude = g_array_new(FALSE, FALSE, 1),
        .limit = 1000,
        .linger = 120,
        .finds_names = true,
        .estimates_dram = true,
    };
}

static void clear_settings(void *data)
{
    const struct cgroup_settings *settings = data;

    g_array_unref(settings->include);
    g_array_unref(settings->exclude);
}

static bool add_patterns(void *field, const struct key *key, const struct setting *setting,
                         GError **error)
{
    g_auto(GStrv) patterns = g_strsplit_set(setting->value, " \t", -1);

    for (char **pattern = patterns; *pattern; pattern++) {
        if (!**pattern)
            continue;
        if (!strchr("/*", **pattern))
            return fail(error, ERROR_INVALID,
                        "'%s' takes patterns for whole paths, such as '/system.slice/*.mount'; "
                        "begin '%s' with / or *",
                        key->name, *pattern);
        g_array_append_vals(*(GArray **)field, *pattern, (unsigned)strlen(*pattern) + 1);
    }
    return true;
}

#define AT(member) offsetof(struct cgroup_settings, member)

static const struct key keys[] = {
    { "include", add_patterns, AT(include) },
    { "exclude", add_patterns, AT(exclude) },
    { "limit", key_set_number, AT(limit), 1, INSTANCE_LIMIT },
    { "linger", key_set_number, AT(linger), 0, 86400 },
    { "names", key_set_flag, AT(finds_names) },
    { "home_names", key_set_flag, AT(reads_homes) },
    { "dram", key_set_flag, AT(estimates_dram) },
    { 0 },
};

const struct section cgroups_section = {
    .name = "cgroups",
    .keys = keys,
    .size = sizeof(struct cgroup_settings),
    .init = init_settings,
    .clear = clear_settings,
};

const struct cgroup_settings *cgroup_settings_of(const struct plan *plan)
{
    return plan->parts[SOURCE_CGROUPS].details;
}

static bool any_matches(const GArray *patterns, const char *name)
{
    for (size_t at = 0; at < patterns->len; at += strlen(patterns->data + at) + 1)
        if (fnmatch(patterns->data + at, name, FNM_NOESCAPE) == 0)
            return true;
    return false;
}

bool cgroup_settings_choose(const struct cgroup_settings *settings, const struct workload *workload)
{
    return (workload->is_default || any_matches(settings->include, workload->name)) &&
           !any_matches(settings->exclude, workload->name);
}

void cgroup_settings_sign(const struct cgroup_settings *settings, GByteArray *signature)
{
    const uint32_t numbers[] = { settings->limit, settings->finds_names, settings->reads_homes,
                                 settings->include->len, settings->exclude->len };

    g_byte_array_append(signature, (const guint8 *)numbers, sizeof(numbers));
    g_byte_array_append(signature, (const guint8 *)settings->include->data, settings->include->len);
    g_byte_array_append(signature, (const guint8 *)settings->exclude->data, settings->exclude->len);
}
