#include "sources/cgroups/accounts.h"

#include "plan/recipes.h"
#include "sources/cgroups/planning.h"
#include "sources/cgroups/settings.h"
#include "sources/numbers.h"
#include "util/each.h"
#include "util/words.h"

#define DIVIDED_PRESETS "topdown flops cache numa"
#define DRAM_FORMULA "bytes = 64*LINES"

struct builder {
    const struct plan *plan;
    struct counters *counters;
    struct tree *tree;
    struct accounts *accounts;
    GString *crowded_out;
    unsigned crowded_count;
};

static const struct encoding *encoding_at(const struct planned_event *event, unsigned index)
{
    return &g_array_index(event->event.encodings, struct encoding, index);
}

/* Whether it counts what a CPU's tasks do. Other PMUs count for a core or a package. */
static bool can_divide(const struct plan *plan, const struct planned_event *event)
{
    if (event->state != EVENT_COUNTING || event->event.shape.gauge)
        return false;
    for_each_item(const struct encoding, encoding, event->event.encodings)
        if (plan_pmu(plan, encoding)->kind != PMU_CORE &&
            plan_pmu(plan, encoding)->kind != PMU_SOFTWARE)
            return false;
    return event->event.encodings->len > 0;
}

static bool has_room(struct builder *builder, unsigned columns, const char *name)
{
    if (builder->accounts->column_count + columns <= COLUMN_LIMIT)
        return true;
    if (!builder->crowded_count++)
        g_string_assign(builder->crowded_out, name);
    return false;
}

static uint8_t column_for(const struct builder *builder, const struct planned_event *event,
                          const struct encoding *encoding)
{
    struct accounts *accounts = builder->accounts;
    const struct column column = { counters_series(builder->counters, event->name), *encoding,
                                   fixed_point_from(encoding->scale) };

    for (unsigned i = 0; i < accounts->column_count; i++)
        if (accounts->columns[i].series == column.series &&
            encoding_counts_the_same(&accounts->columns[i].encoding, encoding))
            return (uint8_t)i;
    accounts->columns[accounts->column_count] = column;
    return (uint8_t)accounts->column_count++;
}

/* Its inputs are the `count` events, each with its encoding of that index. */
static struct account *add_account(const struct builder *builder, void *const *events,
                                   unsigned count, unsigned encoding,
                                   const struct formulas *formulas)
{
    struct accounts *accounts = builder->accounts;
    struct account account = {
        .input_count = count,
        .output_count = formulas ? formulas->count : 1,
        .formulas = g_memdup2(formulas, sizeof(*formulas)),
        .first_input = accounts->input_count,
    };

    for (unsigned i = 0; i < count; i++)
        account.inputs[i] = column_for(builder, events[i], encoding_at(events[i], encoding));
    accounts->input_count += count;
    accounts->needs_timer |= formulas && formulas->has_products;
    g_array_append_val(accounts->all, account);
    return &g_array_index(accounts->all, struct account, accounts->all->len - 1);
}

static void add_events(struct builder *builder, bool configured)
{
    for_each_pointer(struct planned_event, event, builder->plan->events) {
        if (!event->is_named || (event->line != 0) != configured ||
            !can_divide(builder->plan, event) ||
            !has_room(builder, event->event.encodings->len, event->name))
            continue;
        for (unsigned i = 0; i < event->event.encodings->len; i++)
            add_account(builder, (void *[]){ event }, 1, i, NULL)->outputs[0] =
                tree_quantity(builder->tree, event->name);
    }
}

static void add_dram(struct builder *builder)
{
    g_autoptr(GPtrArray) events = cgroups_dram_events(builder->plan);
    const char *symbols[FORMULA_INPUTS + 1] = { 0 };
    struct formulas formulas;

    for (unsigned i = 0; i < events->len; i++) {
        if (!can_divide(builder->plan, events->pdata[i]))
            return;
        symbols[i] = "LINES";
    }
    if (!events->len || !formulas_compile(&formulas, DRAM_FORMULA, symbols, 0))
        return;

    const unsigned pmus = ((const struct planned_event *)events->pdata[0])->event.encodings->len;
    if (!has_room(builder, pmus * events->len, DRAM_QUANTITY))
        return;
    for (unsigned i = 0; i < pmus; i++)
        add_account(builder, events->pdata, events->len, i, &formulas)->outputs[0] =
            tree_quantity(builder->tree, DRAM_QUANTITY);
}

static void add_recipe(struct builder *builder, const struct planned_recipe *planned)
{
    const struct formulas *formulas = &planned->formulas;
    const char *preset = recipes[planned->row].preset;
    void *const *events = builder->plan->events->pdata + planned->first_event;
    g_autofree char *name =
        g_strdup_printf("%s.percgroup.%s", preset, formulas->count > 1 ? "*" : formulas->names[0]);
    bool is_divisible = planned->is_per_cpu;

    if (!planned->is_counted || !words_overlap(preset, DIVIDED_PRESETS))
        return;
    for (unsigned i = 0; i < formulas->input_count; i++)
        is_divisible &= can_divide(builder->plan, events[i]) &&
                        ((const struct planned_event *)events[i])->event.encodings->len == 1;
    if (!is_divisible) {
        g_string_append_printf(
            builder->accounts->remarks,
            "; no %s, because this processor counts that for several CPUs at once", name);
        return;
    }
    if (!has_room(builder, formulas->input_count, name))
        return;

    struct account *account = add_account(builder, events, formulas->input_count, 0, formulas);
    for (unsigned i = 0; i < formulas->count; i++) {
        g_autofree char *figure = g_strdup_printf("%s.percgroup.%s", preset, formulas->names[i]);

        account->outputs[i] = tree_quantity(builder->tree, figure);
    }
}

#define sign(signature, field)                                                                     \
    g_byte_array_append(signature, (const guint8 *)&(field), sizeof(field))

static GBytes *signature_of(const struct accounts *accounts, const struct plan *plan)
{
    GByteArray *signature = g_byte_array_new();

    cgroup_settings_sign(cgroup_settings_of(plan), signature);
    for_each_item(const struct account, account, accounts->all) {
        sign(signature, account->inputs);
        sign(signature, account->outputs);
    }
    for (unsigned i = 0; i < accounts->column_count; i++) {
        const uintptr_t series = (uintptr_t)accounts->columns[i].series;
        struct encoding encoding = accounts->columns[i].encoding;

        encoding.pmu = encoding.bundle = 0;
        sign(signature, series);
        sign(signature, encoding);
    }
    return g_byte_array_free_to_bytes(signature);
}

struct accounts *accounts_new(const struct plan *plan, struct counters *counters, struct tree *tree)
{
    g_autoptr(GString) crowded_out = g_string_new(NULL);
    struct accounts *accounts = g_new0(struct accounts, 1);
    struct builder builder = { plan, counters, tree, accounts, crowded_out };

    accounts->all = g_array_new(FALSE, FALSE, sizeof(struct account));
    accounts->time = tree_quantity(tree, TIME_QUANTITY);
    accounts->remarks = g_string_new(NULL);
    add_events(&builder, false);
    add_dram(&builder);
    for_each_item(const struct planned_recipe, planned, plan->recipes)
        add_recipe(&builder, planned);
    add_events(&builder, true);
    if (builder.crowded_count)
        g_string_append_printf(accounts->remarks,
                               "; at most %d events can be divided, so %u left out, from %s on",
                               COLUMN_LIMIT, builder.crowded_count, crowded_out->str);
    accounts->signature = signature_of(accounts, plan);
    return accounts;
}

void accounts_free(struct accounts *accounts)
{
    if (!accounts)
        return;
    for_each_item(const struct account, account, accounts->all)
        g_free(account->formulas);
    g_array_unref(accounts->all);
    g_string_free(accounts->remarks, TRUE);
    g_bytes_unref(accounts->signature);
    g_free(accounts);
}

char *accounts_describe(const struct accounts *accounts, const char *among)
{
    return g_strdup_printf("dividing time and %u events among %s%s", accounts->column_count, among,
                           accounts->remarks->str);
}

struct counter *column_counter(const struct column *column, const struct place *place)
{
    const GPtrArray *counters = column->series->counters;
    struct counter *counter =
        place && place->index < counters->len ? counters->pdata[place->index] : NULL;

    return counter && counter_is_member(counter) &&
                   encoding_counts_the_same(&counter->encoding, &column->encoding)
               ? counter
               : NULL;
}
