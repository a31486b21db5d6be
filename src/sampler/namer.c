#include "sampler/namer.h"

#include "sampler/labels.h"
#include "sampling/hash.h"
#include "sampling/news.h"
#include "symbols/demangle.h"
#include "symbols/table.h"

#include <inttypes.h>
#include <string.h>

#define KERNEL_MODULE "[kernel]"
#define SWEEP_PERIOD (60 * SECOND)
#define IDLE_SWEEPS 5 /* a module that is unused for this many is dropped */
#define MODULE_LIMIT 4096
#define SIGHTING_LIMIT 16384
#define TABLES_LIMIT TABLE_SIZE_LIMIT /* bytes in all, with the labels made from them */
#define LABEL_OVERHEAD 48
#define ANSWER_BITS 13

struct module {
    char *label;
    char *unknown;
    struct table *table;   /* or NULL */
    GHashTable *functions; /* labels by index in the table */
    size_t cost;
    unsigned used_in; /* an epoch */
    bool fell_short;  /* it had no symbol for some address */
};

/* Mappings of one file that were made within these times all had these contents. */
struct sighting {
    struct stamp stamp;
    uint64_t from, until;
};

struct answer {
    const struct module *module;
    uint64_t place;
    const char *label;
};

struct namer {
    struct errands *errands;
    struct processes *processes;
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
    module->cost = module->table ? g_bytes_get_size(table_bytes(module->table)) : 0;
    return module;
}

static void module_free(void *data)
{
    struct module *module = data;

    g_free(module->label);
    g_free(module->unknown);
    table_free(module->table);
    g_hash_table_unref(module->functions);
    g_free(module);
}

struct namer *namer_new(struct errands *errands, struct processes *processes)
{
    struct namer *namer = g_new(struct namer, 1);

    *namer = (struct namer){
        .errands = errands,
        .processes = processes,
        .modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_free),
        .sightings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .epoch = 1,
        .sweep_at = clock_now() + SWEEP_PERIOD,
        .kernel = module_new(KERNEL_MODULE, NULL),
    };
    return namer;
}

void namer_free(struct namer *namer)
{
    g_hash_table_unref(namer->modules);
    g_hash_table_unref(namer->sightings);
    module_free(namer->kernel);
    g_clear_pointer(&namer->jit_labels, g_string_chunk_free);
    g_free(namer);
}

static char *label_symbol(const struct namer *namer, const struct module *module,
                          const char *symbol)
{
    const char *tab = module == namer->kernel ? strchr(symbol, '\t') : NULL;

    if (tab)
        return label_function(tab + 1, symbol, (size_t)(tab - symbol));

    g_autofree char *plain = demangle(symbol);
    return label_function(module->label, plain, strnlen(plain, SYMBOL_LIMIT + strlen("...")));
}

static const char *look_up(struct namer *namer, struct module *module, uint64_t place)
{
    const uint32_t index = module->table ? table_find(module->table, place) : NO_SYMBOL;

    if (index == NO_SYMBOL) {
        module->fell_short = true;
        return module->unknown;
    }

    char *label = g_hash_table_lookup(module->functions, GUINT_TO_POINTER(index));
    if (label)
        return label;
    label = label_symbol(namer, module, table_name(module->table, index));
    g_hash_table_insert(module->functions, GUINT_TO_POINTER(index), label);
    if (module != namer->kernel) {
        module->cost += strlen(label) + LABEL_OVERHEAD;
        namer->cost += strlen(label) + LABEL_OVERHEAD;
    }
    return label;
}

static const char *name_in(struct namer *namer, struct module *module, uint64_t place)
{
    struct answer *answer =
        &namer->answers[hash_bytes(&place, sizeof(place), (uintptr_t)module) >> (32 - ANSWER_BITS)];

    if (answer->module != module || answer->place != place)
        *answer = (struct answer){ module, place, look_up(namer, module, place) };
    return answer->label;
}

const char *namer_kernel(struct namer *namer, uint64_t address)
{
    if (!namer->kernel_is_current) {
        const struct errand errand = { .kind = ERRAND_KERNEL, .known = namer->kernel_stamp };
        struct errand_reply reply;
        GBytes *bytes = errands_fetch(namer->errands, &errand, &reply);

        if (!reply.error && !stamp_equal(&reply.stamp, &namer->kernel_stamp)) {
            module_free(namer->kernel);
            memset(namer->answers, 0, sizeof(namer->answers));
            namer->kernel = module_new(KERNEL_MODULE, bytes);
            namer->kernel_stamp = reply.stamp;
        }
        namer->kernel_is_current = true;
    }
    return name_in(namer, namer->kernel, address);
}

/* Ours is the only vDSO that the keeper can read, and a 32-bit process has another. */
static bool can_have_symbols(const struct mapping *mapping)
{
    return mapping->file.inode || (g_str_equal(mapping->path, "[vdso]") &&
                                   (mapping->file.start > UINT32_MAX) == (SIZE_MAX > UINT32_MAX));
}

/* Most programs are run again and again, so one errand answers for many mappings. */
static void identify(struct namer *namer, struct mapping *mapping, struct errand *errand)
{
    const struct mapped_file *file = &mapping->file;
    g_autofree char *key = g_strdup_printf("%" PRIx64 " %" PRIx64 " %" PRIx64 " %s", file->device,
                                           file->inode, file->generation, mapping->path);
    struct sighting *sighting = g_hash_table_lookup(namer->sightings, key);

    if (!sighting || file->mapped_at < sighting->from || file->mapped_at > sighting->until) {
        const uint64_t now = clock_now();

        errand->kind = ERRAND_IDENTIFY;

        const struct errand_reply reply = errands_run(namer->errands, errand).reply;
        if (reply.error)
            return;

        const bool same = sighting && stamp_equal(&sighting->stamp, &reply.stamp);
        const struct sighting fresh = { reply.stamp,
                                        MIN(file->mapped_at, same ? sighting->from : NEVER), now };
        sighting = g_memdup2(&fresh, sizeof(fresh));
        g_hash_table_insert(namer->sightings, g_steal_pointer(&key), sighting);
    }
    mapping->stamp = sighting->stamp;
    mapping->is_identified = true;
}

static char *module_key(const struct stamp *stamp, const char *label)
{
    return g_strdup_printf("%" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %s",
                           stamp->device, stamp->inode, stamp->size, stamp->modified,
                           stamp->changed, label);
}

/* The module with that stamp and label. If it is new, it is made from `bytes`, which it takes. */
static struct module *keep_module(struct namer *namer, const struct stamp *stamp, const char *label,
                                  GBytes *bytes)
{
    g_autofree char *key = module_key(stamp, label);
    struct module *module = g_hash_table_lookup(namer->modules, key);

    if (module) {
        g_bytes_unref(bytes);
        return module;
    }
    module = module_new(label, bytes);
    namer->cost += module->cost;
    g_hash_table_insert(namer->modules, g_steal_pointer(&key), module);
    return module;
}

static char *label_module(const struct mapping *mapping)
{
    const char *slash = strrchr(mapping->path, '/');
    const char *name = slash ? slash + 1 : mapping->path;

    return mapping->file.inode ? label_of(name, strnlen(name, NAME_MAX)) : g_strdup(name);
}

static struct module *find_module(struct namer *namer, const struct process *process,
                                  struct mapping *mapping)
{
    static const struct stamp no_file;
    g_autofree char *label = label_module(mapping);
    struct errand errand = { .pid = process->pid,
                             .parent = process->parent,
                             .file = mapping->file };
    struct errand_reply reply;

    g_strlcpy(errand.path, mapping->path, sizeof(errand.path));
    if (!mapping->is_identified && can_have_symbols(mapping))
        identify(namer, mapping, &errand);

    g_autofree char *key = module_key(&mapping->stamp, label);
    struct module *module = g_hash_table_lookup(namer->modules, key);
    if (module)
        return module;
    if (!mapping->is_identified || namer->cost > TABLES_LIMIT)
        return keep_module(namer, &no_file, label, NULL);
    errand.kind = ERRAND_LOAD;

    GBytes *bytes = errands_fetch(namer->errands, &errand, &reply);
    if (reply.error)
        return keep_module(namer, &no_file, label, NULL);
    mapping->stamp = reply.stamp;
    return keep_module(namer, &reply.stamp, label, bytes);
}

static const char *name_jitted(struct namer *namer, struct process *process, uint64_t address,
                               uint64_t time)
{
    if (!process->jit)
        process->jit = g_new0(struct jit, 1);
    if (!namer->jit_labels)
        namer->jit_labels = g_string_chunk_new(PATH_MAX);
    jit_refresh(process->jit, process->pid, time, namer->errands, &namer->processes->spent);

    const char *label = ranges_find(process->jit->names, address);
    return label ? g_string_chunk_insert_const(namer->jit_labels, label)
                 : JIT_MODULE ":" UNKNOWN_NAME;
}

const char *namer_user(struct namer *namer, struct process *process, uint64_t address,
                       uint64_t time)
{
    struct mapping *mapping = process ? ranges_find(process->mappings, address) : NULL;

    if (!mapping)
        return UNKNOWN_NAME;
    if (mapping->is_anonymous)
        return name_jitted(namer, process, address, time);
    if (mapping->epoch != namer->epoch) {
        mapping->module = find_module(namer, process, mapping);
        mapping->epoch = mapping->module->used_in = namer->epoch;
    }
    return name_in(namer, mapping->module, address - mapping->file.start + mapping->offset);
}

static bool is_full(const struct namer *namer)
{
    return namer->cost > TABLES_LIMIT || g_hash_table_size(namer->modules) > MODULE_LIMIT;
}

static void drop_modules(struct namer *namer, unsigned idle_sweeps, bool also_lacking)
{
    GHashTableIter iterator;
    void *value = NULL;

    g_hash_table_iter_init(&iterator, namer->modules);
    while (g_hash_table_iter_next(&iterator, NULL, &value)) {
        const struct module *module = value;

        if (namer->epoch - module->used_in >= idle_sweeps || (also_lacking && module->fell_short)) {
            namer->cost -= module->cost;
            g_hash_table_iter_remove(&iterator);
        }
    }
}

/* No pointer to a module that was dropped is followed after this. */
static void begin_epoch(struct namer *namer)
{
    memset(namer->answers, 0, sizeof(namer->answers));
    namer->epoch++;
}

void namer_retry_unknown(struct namer *namer)
{
    drop_modules(namer, IDLE_SWEEPS, true);
    begin_epoch(namer);
}

void namer_tidy(struct namer *namer)
{
    const uint64_t now = clock_now();

    namer->kernel_is_current = false;
    g_clear_pointer(&namer->jit_labels, g_string_chunk_free);
    if (now < namer->sweep_at && !is_full(namer) &&
        g_hash_table_size(namer->sightings) < SIGHTING_LIMIT)
        return;
    drop_modules(namer, IDLE_SWEEPS, false);
    for (unsigned idle_sweeps = IDLE_SWEEPS; is_full(namer) && idle_sweeps--;)
        drop_modules(namer, idle_sweeps, false);
    g_hash_table_remove_all(namer->sightings);
    begin_epoch(namer);
    namer->sweep_at = now + SWEEP_PERIOD;
}
