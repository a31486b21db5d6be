// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Reads a platform file. */
#include "labpmu.h"

#include <linux/slab.h>

static const char *const scopes[] = { "core", "socket", "node", "machine", "siblings" };

static ssize_t file_show(struct device *dev, struct device_attribute *attr, char *buf)
{
    return sysfs_emit(buf, "%s\n", (char *)container_of(attr, struct dev_ext_attribute, attr)->var);
}

static int add_file(struct lab_dir *dir, char *name, char *contents)
{
    struct dev_ext_attribute *file = &dir->files[dir->n];

    if (!name || !contents || dir->n == MAX_FILES)
        return -EINVAL;
    sysfs_attr_init(&file->attr.attr);
    file->attr.attr.name = name;
    file->attr.attr.mode = 0444;
    file->attr.show = file_show;
    file->var = contents;
    dir->attrs[dir->n++] = &file->attr.attr;
    return 0;
}

struct lab_code *description_find(struct lab_pmu *lab, u32 type, u64 config)
{
    struct lab_code *code;

    for (code = lab->codes; code < lab->codes + lab->ncodes; code++)
        if (code->type == type && code->config == config)
            return code;
    return NULL;
}

/* Finds or adds the entry for a raw config, hw:ID or cache:ID. NULL if it cannot. */
static struct lab_code *code_named(struct lab_pmu *lab, const char *name)
{
    struct lab_code named = { .type = PERF_TYPE_RAW, .fixed = NO_FIXED }, *code;

    if (strstarts(name, "hw:"))
        named.type = PERF_TYPE_HARDWARE;
    else if (strstarts(name, "cache:"))
        named.type = PERF_TYPE_HW_CACHE;
    if (kstrtou64(named.type == PERF_TYPE_RAW ? name : strchr(name, ':') + 1, 0, &named.config))
        return NULL;
    code = description_find(lab, named.type, named.config);
    if (!code && lab->ncodes < MAX_CODES) {
        code = &lab->codes[lab->ncodes++];
        *code = named;
    }
    return code;
}

static int set_error(struct lab_code *code, const char *name)
{
    static const struct {
        const char *name;
        int number;
    } errors[] = {
        { "EACCES", EACCES }, { "EBUSY", EBUSY },   { "EINVAL", EINVAL },
        { "ENODEV", ENODEV }, { "ENOENT", ENOENT }, { "EOPNOTSUPP", EOPNOTSUPP },
    };
    unsigned int i;

    for (i = 0; i < ARRAY_SIZE(errors); i++) {
        if (!strcmp(name, errors[i].name)) {
            code->error = -errors[i].number;
            return 0;
        }
    }
    return -EINVAL;
}

static int parse_up_to(const char *text, unsigned int largest, unsigned int *number)
{
    return kstrtouint(text, 0, number) ?: *number > largest ? -ERANGE : 0;
}

/* "KEY CODE VALUE" */
static int apply_to_code(struct lab_code *code, const char *key, const char *value)
{
    if (!code)
        return -EINVAL;
    if (!strcmp(key, "errno"))
        return set_error(code, value);
    if (!strcmp(key, "fixed"))
        return parse_up_to(value, MAX_FIXED - 1, (unsigned int *)&code->fixed);
    if (!strcmp(key, "second"))
        return kstrtou64(value, 0, &code->second);
    if (!strcmp(key, "rate"))
        code->kind = RATE;
    else if (!strcmp(key, "gauge"))
        code->kind = GAUGE;
    else if (!strcmp(key, "generic") && code->type != PERF_TYPE_RAW)
        code->kind = GENERIC;
    else
        return -EINVAL;
    return kstrtou64(value, 0, &code->value);
}

static int apply_two_words(struct lab_pmu *lab, const char *key, char *a, char *b)
{
    if (!strcmp(key, "format"))
        return add_file(&lab->format, a, b);
    if (!strcmp(key, "event"))
        return add_file(&lab->events, a, b);
    if (!strcmp(key, "interface"))
        return add_file(&lab->interface, a, b);
    if (!strcmp(key, "pair"))
        return kstrtou64(a, 0, &lab->pair_code) ?: kstrtou64(b, 0, &lab->pair_mask);
    if (strcmp(key, "rate") || strcmp(a, "*"))
        return apply_to_code(code_named(lab, a), key, b);
    lab->hashed = !strcmp(b, "hashed");
    return lab->hashed ? 0 : kstrtou64(b, 0, &lab->default_rate);
}

static int apply_one_word(struct lab_pmu *lab, const char *key, const char *a)
{
    if (!strcmp(key, "absent"))
        return kstrtoint(a, 0, &lab->absent);
    if (!strcmp(key, "follows"))
        return cpulist_parse(a, &lab->follows);
    if (!strcmp(key, "topdown"))
        return parse_up_to(a, MAX_METRICS, &lab->metrics);
    if (!strcmp(key, "user"))
        return parse_up_to(a, 100, &lab->user_percent);
    if (!strcmp(key, "parts"))
        return kstrtou64(a, 0, &lab->parts_mask);
    if (!strcmp(key, "anythread"))
        return kstrtou64(a, 0, &lab->any_thread);
    if (!strcmp(key, "shares"))
        return parse_up_to(a, 16, &lab->share_bits);
    lab->partial = true;
    return !strcmp(key, "cpus") ? cpulist_parse(a, &lab->reach) : -EINVAL;
}

static int apply(struct lab_pmu *lab, const char *key, char *a, char *b)
{
    if (a)
        return b ? apply_two_words(lab, key, a, b) : apply_one_word(lab, key, a);
    lab->no_groups = !strcmp(key, "nogroups");
    lab->any_group = !strcmp(key, "anygroup");
    return lab->no_groups || lab->any_group ? 0 : -EINVAL;
}

static char *word(char **line)
{
    *line = *line ? skip_spaces(*line) : NULL;
    return *line && **line ? strsep(line, " \t") : NULL;
}

/* "pmu SCOPE COUNTERS NAME...": returns the first of the new PMUs. */
static struct lab_pmu *add_pmus(struct list_head *pmus, char *scope, char *counters, char *names)
{
    struct lab_pmu *lab, *first = NULL;
    unsigned int n;
    char *name;
    int kind;

    if (!counters || kstrtouint(counters, 0, &n))
        return NULL;
    kind = match_string(scopes, ARRAY_SIZE(scopes), scope);
    if (kind < 0)
        return NULL;
    while ((name = word(&names))) {
        lab = kzalloc(sizeof(*lab), GFP_KERNEL);
        if (!lab)
            return NULL;
        list_add_tail(&lab->link, pmus);
        strscpy(lab->name, name, sizeof(lab->name));
        lab->scope = kind;
        lab->absent = -1;
        cpumask_copy(&lab->reach, cpu_possible_mask);
        lab->counters = n;
        first = first ?: lab;
    }
    return first;
}

int description_parse(char *text, struct list_head *pmus)
{
    struct lab_pmu *section = NULL, *lab;
    char *line, *key, *a, *b;
    int number = 0, err = 0;

    while (!err && (line = strsep(&text, "\n"))) {
        number++;
        key = word(&line);
        if (!key || *key == '#')
            continue;
        a = word(&line);
        b = word(&line);
        if (!strcmp(key, "pmu"))
            section = add_pmus(pmus, a, b, line);
        if (!section)
            err = -EINVAL;
        if (err || !strcmp(key, "pmu"))
            continue;
        lab = section;
        list_for_each_entry_from(lab, pmus, link)
            err = err ?: apply(lab, key, a, b);
    }
    if (err)
        pr_err("line %d of the platform is bad\n", number);
    return err;
}
