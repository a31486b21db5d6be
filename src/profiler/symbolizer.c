#include "profiler/symbolizer.h"

#include "profiler/decoder.h"
#include "profiles/labels.h"
#include "profiles/names.h"
#include "symbols/demangle.h"
#include "symbols/outline.h"
#include "util/hash.h"

#include <inttypes.h>
#include <string.h>

#define KERNEL_MODULE "[kernel]"
#define SWEEP_PERIOD (60 * SECOND)
#define IDLE_SWEEPS 5 /* a module that is unused for this many is dropped */
#define MODULE_LIMIT 4096
#define SIGHTING_LIMIT 16384
#define TABLES_LIMIT TABLE_SIZE_LIMIT /* bytes in all, with the labels made from them */
#define LABEL_OVERHEAD 48
#define DECODER_REST SECOND /* after none could be started */
#define ANSWER_BITS 13

struct module {
    char *label;
    char *unknown;
    struct table *table;     /* or NULL */
    struct outline *outline; /* or NULL */
    GHashTable *functions;   /* labels, by the address of their entry in either of those */
    GHashTable *rules;       /* GBytes by function in the outline */
    bool defeats_decoder;
    size_t cost;
    unsigned used_in; /* an epoch */
    bool fell_short;  /* it had no symbol for some address */
};

/* Mappings of one file that were made within these times all had these contents. */
struct sighting {
    struct stamp stamp;
    uint64_t from, until;
    bool may_name;
};

struct answer {
    const struct module *module;
    uint64_t place;
    const char *label;             /* NULL until needed */
    const struct frame_rule *rule; /* likewise, and if there is none */
};

struct symbolizer {
    struct broker *broker;
    struct processes *processes;
    int decoder;
    uint64_t decoder_rests_until;
    GHashTable *modules;   /* by stamp and label */
    GHashTable *sightings; /* by inode and path */
    size_t cost;           /* of the modules */
    unsigned epoch;        /* a mapping's module is valid only within one */
    uint64_t sweep_at;
    struct module *kernel;
    struct stamp kernel_stamp;
    bool kernel_is_current;
    GStringChunk *jit_labels; /* a JIT's own may go before the batch ends; or NULL */
    struct answer
        answers[1 << ANSWER_BITS]; /* the same few return addresses come up all the time */
};

/* Takes over `bytes`, which may be NULL. */
static struct module *module_new(const char *label, GBytes *bytes)
{
    struct module *module = g_new0(struct module, 1);

    module->label = g_strdup(label);
    module->unknown = label_function(label, NULL, 0);
    module->table = bytes ? table_from_bytes(bytes) : NULL;
    module->functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    module->rules = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
    module->cost = module->table ? g_bytes_get_size(table_bytes(module->table)) : 0;
    return module;
}

static void module_free(void *data)
{
    struct module *module = data;

    g_free(module->label);
    g_free(module->unknown);
    table_free(module->table);
    outline_free(module->outline);
    g_hash_table_unref(module->functions);
    g_hash_table_unref(module->rules);
    g_free(module);
}

struct symbolizer *symbolizer_new(struct broker *broker, struct processes *processes)
{
    struct symbolizer *symbolizer = g_new(struct symbolizer, 1);

    *symbolizer = (struct symbolizer){
        .broker = broker,
        .processes = processes,
        .modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_free),
        .sightings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .decoder = -1,
        .epoch = 1,
        .sweep_at = clock_now() + SWEEP_PERIOD,
        .kernel = module_new(KERNEL_MODULE, NULL),
    };
    return symbolizer;
}

static char *label_symbol(const struct symbolizer *symbolizer, const struct module *module,
                          const char *symbol)
{
    const char *tab = module == symbolizer->kernel ? strchr(symbol, '\t') : NULL;

    if (tab)
        return label_function(tab + 1, symbol, (size_t)(tab - symbol));

    g_autofree char *plain = demangle(symbol);
    return label_function(module->label, plain, strnlen(plain, SYMBOL_LIMIT + strlen("...")));
}

/* With these, the function can be named later, wherever its debug file is. */
static char *label_stripped(const struct module *module, const struct code_extent *function)
{
    g_autofree char *place = stripped_name(function->address, outline_build_id(module->outline));

    return g_strdup_printf("%.*s%s", (int)(strlen(module->unknown) - strlen(UNKNOWN_NAME)),
                           module->unknown, place);
}

static const char *look_up(struct symbolizer *symbolizer, struct module *module, uint64_t place)
{
    const uint32_t index = module->table ? table_find(module->table, place) : NO_SYMBOL;
    const void *entry = index == NO_SYMBOL ? (const void *)outline_function(module->outline, place)
                                           : table_name(module->table, index);

    module->fell_short |= index == NO_SYMBOL;
    /* A private file has no table, and its outline is only for unwinding. */
    if (!entry || !module->table)
        return module->unknown;

    char *label = g_hash_table_lookup(module->functions, entry);
    if (label)
        return label;
    label = index == NO_SYMBOL ? label_stripped(module, entry)
                               : label_symbol(symbolizer, module, entry);
    g_hash_table_insert(module->functions, (void *)entry, label);
    if (module != symbolizer->kernel) {
        module->cost += strlen(label) + LABEL_OVERHEAD;
        symbolizer->cost += strlen(label) + LABEL_OVERHEAD;
    }
    return label;
}

static struct answer *answer_for(struct symbolizer *symbolizer, const struct module *module,
                                 uint64_t place)
{
    struct answer *answer =
        &symbolizer
             ->answers[hash_bytes(&place, sizeof(place), (uintptr_t)module) >> (32 - ANSWER_BITS)];

    if (answer->module != module || answer->place != place)
        *answer = (struct answer){ module, place };
    return answer;
}

static const char *name_in(struct symbolizer *symbolizer, struct module *module, uint64_t place)
{
    struct answer *answer = answer_for(symbolizer, module, place);

    return answer->label = answer->label ?: look_up(symbolizer, module, place);
}

const char *symbolizer_kernel(struct symbolizer *symbolizer, uint64_t address)
{
    if (!symbolizer->kernel_is_current) {
        const struct broker_request request = { .kind = BROKER_KERNEL,
                                                .known = symbolizer->kernel_stamp };
        struct broker_reply reply;
        GBytes *bytes = broker_fetch(symbolizer->broker, &request, &reply);

        if (!reply.error && !stamp_equal(&reply.stamp, &symbolizer->kernel_stamp)) {
            module_free(symbolizer->kernel);
            memset(symbolizer->answers, 0, sizeof(symbolizer->answers));
            symbolizer->kernel = module_new(KERNEL_MODULE, bytes);
            symbolizer->kernel_stamp = reply.stamp;
        }
        symbolizer->kernel_is_current = true;
    }
    return name_in(symbolizer, symbolizer->kernel, address);
}

/* Ours is the only vDSO that the broker can read, and a 32-bit process has another. */
static bool can_have_symbols(const struct mapping *mapping)
{
    return mapping->file.inode || (g_str_equal(mapping->path, "[vdso]") &&
                                   (mapping->file.start > UINT32_MAX) == (SIZE_MAX > UINT32_MAX));
}

/* Most programs are run again and again, so one request answers for many mappings. */
static void identify(struct symbolizer *symbolizer, struct mapping *mapping,
                     struct broker_request *request)
{
    const struct mapped_file *file = &mapping->file;
    g_autofree char *key = g_strdup_printf("%" PRIx64 " %" PRIx64 " %" PRIx64 " %s", file->device,
                                           file->inode, file->generation, mapping->path);
    struct sighting *sighting = g_hash_table_lookup(symbolizer->sightings, key);

    if (!sighting || file->mapped_at < sighting->from || file->mapped_at > sighting->until) {
        const uint64_t now = clock_now();

        request->kind = BROKER_IDENTIFY;

        const struct broker_reply reply = broker_call(symbolizer->broker, request).reply;
        /* A file that has gone since it was seen to be public keeps its name. */
        mapping->may_name = reply.may_name || (sighting && sighting->may_name);
        if (reply.error)
            return;

        const bool same = sighting && stamp_equal(&sighting->stamp, &reply.stamp);
        const struct sighting fresh = { reply.stamp,
                                        MIN(file->mapped_at, same ? sighting->from : NEVER), now,
                                        reply.may_name };
        sighting = g_memdup2(&fresh, sizeof(fresh));
        g_hash_table_insert(symbolizer->sightings, g_steal_pointer(&key), sighting);
    }
    mapping->stamp = sighting->stamp;
    mapping->may_name = sighting->may_name;
    mapping->is_identified = true;
}

static char *module_key(const struct stamp *stamp, const char *label)
{
    return g_strdup_printf("%" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %s",
                           stamp->device, stamp->inode, stamp->size, stamp->modified,
                           stamp->changed, label);
}

/* The module with that stamp and label. If it is new, it is made from `loaded`, or empty. */
static struct module *keep_module(struct symbolizer *symbolizer, const struct stamp *stamp,
                                  const char *label, const struct broker_result *loaded)
{
    g_autofree char *key = module_key(stamp, label);
    struct module *module = g_hash_table_lookup(symbolizer->modules, key);

    if (module)
        return module;
    module = module_new(label, loaded ? broker_result_bytes(loaded, 0) : NULL);
    module->outline = outline_from_bytes(loaded ? broker_result_bytes(loaded, 1) : NULL);
    module->cost += outline_size(module->outline);
    symbolizer->cost += module->cost;
    g_hash_table_insert(symbolizer->modules, g_steal_pointer(&key), module);
    return module;
}

static char *label_module(const struct mapping *mapping)
{
    const char *slash = strrchr(mapping->path, '/');
    const char *name = slash ? slash + 1 : mapping->path;

    if (!mapping->file.inode)
        return g_strdup(name);
    return mapping->may_name ? label_of(name, strnlen(name, NAME_MAX)) : g_strdup(PRIVATE_NAME);
}

static struct module *find_module(struct symbolizer *symbolizer,
                                  const struct sampled_process *process, struct mapping *mapping)
{
    static const struct stamp no_file;
    struct broker_request request = { .pid = process->pid,
                                      .parent = process->parent,
                                      .file = mapping->file };

    g_strlcpy(request.path, mapping->path, sizeof(request.path));
    if (!mapping->is_identified && can_have_symbols(mapping))
        identify(symbolizer, mapping, &request);

    g_autofree char *label = label_module(mapping);
    g_autofree char *key = module_key(&mapping->stamp, label);
    struct module *module = g_hash_table_lookup(symbolizer->modules, key);
    if (module)
        return module;
    if (!mapping->is_identified || symbolizer->cost > TABLES_LIMIT)
        return keep_module(symbolizer, &no_file, label, NULL);
    request.kind = BROKER_LOAD;

    const struct broker_result loaded = broker_call(symbolizer->broker, &request);
    if (loaded.reply.error)
        return keep_module(symbolizer, &no_file, label, NULL);
    mapping->stamp = loaded.reply.stamp;
    module = keep_module(symbolizer, &mapping->stamp, label, &loaded);
    broker_result_close(loaded);
    return module;
}

static struct module *module_of(struct symbolizer *symbolizer,
                                const struct sampled_process *process, struct mapping *mapping)
{
    if (mapping->epoch != symbolizer->epoch) {
        mapping->module = find_module(symbolizer, process, mapping);
        mapping->epoch = mapping->module->used_in = symbolizer->epoch;
    }
    return mapping->module;
}

static uint64_t offset_in_file(const struct mapping *mapping, uint64_t address)
{
    return address - mapping->file.start + mapping->offset;
}

static const char *name_jitted(struct symbolizer *symbolizer, struct sampled_process *process,
                               uint64_t address, uint64_t time)
{
    if (!process->jit)
        process->jit = g_new0(struct jit, 1);
    if (!symbolizer->jit_labels)
        symbolizer->jit_labels = g_string_chunk_new(PATH_MAX);
    jit_refresh(process->jit, process->pid, time, symbolizer->broker,
                &symbolizer->processes->spent);

    if (process->jit->is_private)
        return JIT_MODULE ":" PRIVATE_NAME;

    const char *label = ranges_find(process->jit->names, address);
    return label ? g_string_chunk_insert_const(symbolizer->jit_labels, label)
                 : JIT_MODULE ":" UNKNOWN_NAME;
}

const char *symbolizer_user(struct symbolizer *symbolizer, struct sampled_process *process,
                            uint64_t address, uint64_t time)
{
    struct mapping *mapping = process ? ranges_find(process->mappings, address) : NULL;

    if (!mapping)
        return UNKNOWN_NAME;
    if (mapping->is_anonymous)
        return name_jitted(symbolizer, process, address, time);
    return name_in(symbolizer, module_of(symbolizer, process, mapping),
                   offset_in_file(mapping, address));
}

/* NULL if there are none. */
static GBytes *rules_of(struct symbolizer *symbolizer, struct module *module,
                        const struct code_extent *function)
{
    GBytes *rules = g_hash_table_lookup(module->rules, function);

    if (rules || module->defeats_decoder || clock_now() < symbolizer->decoder_rests_until)
        return rules;

    g_autoptr(GBytes) question = outline_question(module->outline, function);
    if (!question)
        return NULL;
    rules =
        decoder_ask(symbolizer->broker, &symbolizer->decoder, question, &module->defeats_decoder);
    if (!rules && !module->defeats_decoder)
        symbolizer->decoder_rests_until = clock_now() + DECODER_REST;
    if (rules) {
        g_hash_table_insert(module->rules, (void *)function, rules);
        module->cost += g_bytes_get_size(rules) + LABEL_OVERHEAD;
        symbolizer->cost += g_bytes_get_size(rules) + LABEL_OVERHEAD;
    }
    return rules;
}

const struct frame_rule *symbolizer_rule(struct symbolizer *symbolizer,
                                         const struct sampled_process *process, uint64_t address)
{
    struct mapping *mapping = ranges_find(process->mappings, address);

    if (!mapping || mapping->is_anonymous)
        return NULL;

    struct module *module = module_of(symbolizer, process, mapping);
    const uint64_t offset = offset_in_file(mapping, address);
    struct answer *answer = answer_for(symbolizer, module, offset);
    if (answer->rule)
        return answer->rule;

    const struct code_extent *function = outline_function(module->outline, offset);
    GBytes *rules = function ? rules_of(symbolizer, module, function) : NULL;
    return answer->rule = rules ? cfi_rule_at(rules, offset - function->start) : NULL;
}

static bool is_full(const struct symbolizer *symbolizer)
{
    return symbolizer->cost > TABLES_LIMIT || g_hash_table_size(symbolizer->modules) > MODULE_LIMIT;
}

static void drop_modules(struct symbolizer *symbolizer, unsigned idle_sweeps, bool also_lacking)
{
    GHashTableIter iterator;
    void *value = NULL;

    g_hash_table_iter_init(&iterator, symbolizer->modules);
    while (g_hash_table_iter_next(&iterator, NULL, &value)) {
        const struct module *module = value;

        if (symbolizer->epoch - module->used_in >= idle_sweeps ||
            (also_lacking && module->fell_short)) {
            symbolizer->cost -= module->cost;
            g_hash_table_iter_remove(&iterator);
        }
    }
}

/* No pointer to a module that was dropped is followed after this. */
static void begin_epoch(struct symbolizer *symbolizer)
{
    memset(symbolizer->answers, 0, sizeof(symbolizer->answers));
    symbolizer->epoch++;
}

void symbolizer_retry_unknown(struct symbolizer *symbolizer)
{
    drop_modules(symbolizer, IDLE_SWEEPS, true);
    begin_epoch(symbolizer);
}

void symbolizer_tidy(struct symbolizer *symbolizer)
{
    const uint64_t now = clock_now();

    symbolizer->kernel_is_current = false;
    g_clear_pointer(&symbolizer->jit_labels, g_string_chunk_free);
    if (now < symbolizer->sweep_at && !is_full(symbolizer) &&
        g_hash_table_size(symbolizer->sightings) < SIGHTING_LIMIT)
        return;
    drop_modules(symbolizer, IDLE_SWEEPS, false);
    for (unsigned idle_sweeps = IDLE_SWEEPS; is_full(symbolizer) && idle_sweeps--;)
        drop_modules(symbolizer, idle_sweeps, false);
    g_hash_table_remove_all(symbolizer->sightings);
    begin_epoch(symbolizer);
    symbolizer->sweep_at = now + SWEEP_PERIOD;
}
