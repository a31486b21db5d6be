#include "profiler/sums.h"

#include "profiler/unwind.h"
#include "profiles/labels.h"
#include "util/hash.h"

#include <string.h>
#include <sys/stat.h>

#define FRAME_LIMIT (CALL_LIMIT + PERF_MAX_STACK_DEPTH)
#define IDLE_COMMAND "swapper"
#define CLOCK_STEP MILLISECOND
#define RECENT_SLOTS 64
#define MANY_SUMS 4096
#define FIRST_PID_NAMESPACE 0xeffffffcU /* the kernel's PROC_PID_INIT_INO */

/* Only the first `depth` frames are stored, hashed and compared. */
struct stack_key {
    char command[COMMAND_SIZE]; /* padded with zeros */
    uint64_t second;
    char *workload; /* a sum holds a reference */
    size_t depth;
    const char *frames[FRAME_LIMIT]; /* innermost first */
};

struct stack_sum {
    uint64_t samples, weight;
    const char *command; /* a label */
    char key[];
};

/* A CPU's next sample tends to have the callers of its last, which then need no naming. */
struct recent {
    uint64_t era;
    struct sample sample;
    struct stack_sum *sum;
};

struct sums {
    bool sees_every_process; /* otherwise those outside our PID namespace are number 0 too */
    const struct sampling_options *options;
    struct symbolizer *symbolizer;
    struct update_writer *writer;
    GHashTable *by_key;
    GHashTable *commands; /* labels by name */
    uint64_t wall_offset; /* from the samples' clock to the time of day */
    uint64_t era;         /* a recent sample is valid only within one */
    struct recent recent[RECENT_SLOTS];
};

static size_t key_size(const struct stack_key *key)
{
    return offsetof(struct stack_key, frames) + key->depth * sizeof(*key->frames);
}

static unsigned hash_key(const void *key)
{
    /* The program's own address is as random as a seed needs to be. */
    return hash_bytes(key, key_size(key), (uintptr_t)hash_key);
}

static gboolean equal_keys(const void *left, const void *right)
{
    return key_size(left) == key_size(right) && memcmp(left, right, key_size(left)) == 0;
}

static const struct stack_key *key_of(const struct stack_sum *sum)
{
    return (const void *)sum->key;
}

static void sum_free(void *sum)
{
    if (key_of(sum)->workload)
        g_ref_string_release(key_of(sum)->workload);
    g_free(sum);
}

/* It follows only steps of the clock, so that jitter cannot put records out of order. */
static void set_wall_offset(struct sums *sums)
{
    const uint64_t before = clock_now();
    const uint64_t offset = clock_read(CLOCK_REALTIME) - before;
    const bool was_interrupted = clock_now() - before > CLOCK_STEP / 2;

    if (!sums->wall_offset ||
        (!was_interrupted && offset - sums->wall_offset + CLOCK_STEP > 2 * CLOCK_STEP))
        sums->wall_offset = offset;
}

static bool is_in_first_pid_namespace(void)
{
    struct stat namespace;

    return stat("/proc/self/ns/pid", &namespace) != 0 || namespace.st_ino == FIRST_PID_NAMESPACE;
}

struct sums *sums_new(const struct sampling_options *options, struct symbolizer *symbolizer,
                      struct update_writer *writer)
{
    struct sums *sums = g_new(struct sums, 1);

    *sums = (struct sums){
        .options = options,
        .symbolizer = symbolizer,
        .writer = writer,
        .by_key = g_hash_table_new_full(hash_key, equal_keys, NULL, sum_free),
        .commands = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .era = 1,
        .sees_every_process = is_in_first_pid_namespace(),
    };
    set_wall_offset(sums);
    return sums;
}

static const char *name_frame(const struct sums *sums, const struct sample *sample,
                              struct sampled_process *process, unsigned mode, uint64_t address)
{
    switch (mode) {
    case PERF_RECORD_MISC_KERNEL:
        return symbolizer_kernel(sums->symbolizer, address);
    case PERF_RECORD_MISC_USER:
        return symbolizer_user(sums->symbolizer, process, address, sample->fields.time);
    case PERF_RECORD_MISC_GUEST_KERNEL:
    case PERF_RECORD_MISC_GUEST_USER:
        return "[guest]:" UNKNOWN_NAME;
    default:
        return UNKNOWN_NAME;
    }
}

static void add_unwound(const struct sums *sums, const struct sample *sample,
                        struct sampled_process *process, struct stack_key *key)
{
    struct calls calls;
    /* In user mode, the first is the sampled function, which has been named already. */
    unsigned i = sample->mode == PERF_RECORD_MISC_USER;

    unwind(sums->symbolizer, process, sample, &calls);
    for (; i < calls.count && key->depth < FRAME_LIMIT - 1; i++)
        key->frames[key->depth++] =
            name_frame(sums, sample, process, PERF_RECORD_MISC_USER, calls.addresses[i]);
    if (key->depth < FRAME_LIMIT && (!calls.is_whole || i < calls.count))
        key->frames[key->depth++] = TRUNCATED_NAME;
}

static void add_callers(const struct sums *sums, const struct sample *sample,
                        struct sampled_process *process, struct stack_key *key)
{
    const struct ring_sample *fields = &sample->fields;
    unsigned mode = PERF_RECORD_MISC_CPUMODE_UNKNOWN;
    bool is_return = false;

    for (uint64_t i = 0; i < fields->frame_count && key->depth < FRAME_LIMIT; i++) {
        const uint64_t address = fields->frames[i];

        if (address >= (uint64_t)PERF_CONTEXT_MAX) {
            mode = address == (uint64_t)PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL
                   : address == (uint64_t)PERF_CONTEXT_USER ? PERF_RECORD_MISC_USER
                                                            : PERF_RECORD_MISC_CPUMODE_UNKNOWN;
            is_return = false;
            if (mode == PERF_RECORD_MISC_USER && process && sample->context.registers) {
                add_unwound(sums, sample, process, key);
                return;
            }
            continue;
        }
        /* The chain begins with the sampled address, which has been named already. */
        if (is_return || mode != sample->mode) {
            /* A call may be the last instruction of its function, so look before its return. */
            const char *name = name_frame(sums, sample, process, mode, address - is_return);

            /* Code without frame pointers leaves runs of addresses that mean nothing. */
            if (name != key->frames[key->depth - 1] || !g_str_equal(name, UNKNOWN_NAME))
                key->frames[key->depth++] = name;
        }
        is_return = true;
    }
}

static const char *label_command(struct sums *sums, const char *command)
{
    char *label = g_hash_table_lookup(sums->commands, command);

    if (!label) {
        label = *command ? label_of(command, strlen(command)) : g_strdup(UNKNOWN_NAME);
        g_hash_table_insert(sums->commands, g_strdup(command), label);
    }
    return label;
}

static struct stack_sum *sum_for(struct sums *sums, const struct stack_key *key)
{
    struct stack_sum *sum = g_hash_table_lookup(sums->by_key, key);

    if (sum)
        return sum;
    sum = g_malloc(sizeof(*sum) + key_size(key));
    *sum = (struct stack_sum){ .command = label_command(sums, key->command) };
    if (key->workload)
        g_ref_string_acquire(key->workload);
    g_hash_table_insert(sums->by_key, memcpy(sum->key, key, key_size(key)), sum);
    return sum;
}

static uint64_t second_of(const struct sums *sums, const struct sample *sample)
{
    return (sample->fields.time + sums->wall_offset) / SECOND;
}

static struct stack_sum *find_sum(struct sums *sums, const struct sample *sample,
                                  struct sampled_process *process, const char *workload,
                                  const char *function)
{
    const bool is_idle =
        sums->sees_every_process && !sample->fields.pid && sample->mode == PERF_RECORD_MISC_KERNEL;
    struct stack_key key;

    memset(key.command, 0, COMMAND_SIZE);
    g_strlcpy(key.command, process ? process->command : is_idle ? IDLE_COMMAND : "", COMMAND_SIZE);
    key.second = second_of(sums, sample);
    key.workload = (char *)workload;
    key.frames[0] = function;
    key.depth = 1;
    add_callers(sums, sample, process, &key);
    return sum_for(sums, &key);
}

/* How many entries of the chain only repeat the sample's mode and address. */
static uint64_t head_of(const struct ring_sample *fields)
{
    return fields->frame_count >= 2 && fields->frames[1] == fields->address ? 2 : 0;
}

static bool have_same_callers(const struct sample *one, const struct sample *other)
{
    const struct ring_sample *left = &one->fields, *right = &other->fields;
    const uint64_t head = head_of(left);

    return !one->context.registers && !other->context.registers && left->pid == right->pid &&
           one->mode == other->mode && left->frame_count == right->frame_count &&
           head == head_of(right) &&
           (left->frame_count == head ||
            memcmp(left->frames + head, right->frames + head,
                   (left->frame_count - head) * sizeof(*left->frames)) == 0);
}

void sums_add(struct sums *sums, const struct sample *sample, struct sampled_process *process,
              const char *workload, bool tell)
{
    const struct ring_sample *fields = &sample->fields;
    const char *function = name_frame(sums, sample, process, sample->mode, fields->address);
    struct recent *recent = &sums->recent[fields->cpu % RECENT_SLOTS];

    if (recent->era != sums->era || key_of(recent->sum)->frames[0] != function ||
        key_of(recent->sum)->workload != workload ||
        key_of(recent->sum)->second != second_of(sums, sample) ||
        !have_same_callers(sample, &recent->sample))
        *recent = (struct recent){ sums->era, *sample,
                                   find_sum(sums, sample, process, workload, function) };

    struct stack_sum *sum = recent->sum;
    sum->samples++;
    sum->weight += fields->period;
    if (tell)
        update_put(
            sums->writer,
            &(struct update){ .kind = UPDATE_RECORD,
                              .overflow = { fields->time + sums->wall_offset, fields->address,
                                            fields->period, sample->companion, fields->pid,
                                            fields->tid, fields->cpu, sample->has_companion },
                              .texts = { sum->command, function } });
}

void sums_forget_recent(struct sums *sums)
{
    sums->era++;
}

bool sums_are_many(const struct sums *sums)
{
    return g_hash_table_size(sums->by_key) > MANY_SUMS;
}

/* Where it is too long, the outermost calls are left out. */
static void name_stack(const char *command, const struct stack_key *key,
                       char name[STACK_NAME_LIMIT])
{
    size_t size = strlen(command) + sizeof("," TRUNCATED_NAME);
    size_t depth = 0;

    for (; depth < key->depth; depth++) {
        size += 1 + strlen(key->frames[depth]);
        if (size > STACK_NAME_LIMIT)
            break;
    }

    char *end = stpcpy(name, command);
    if (depth < key->depth)
        end = stpcpy(end, "," TRUNCATED_NAME);
    while (depth) {
        *end++ = ',';
        end = stpcpy(end, key->frames[--depth]);
    }
}

void sums_flush(struct sums *sums)
{
    char stack[STACK_NAME_LIMIT] = "";
    GHashTableIter iterator;
    void *value = NULL;

    g_hash_table_iter_init(&iterator, sums->by_key);
    while (g_hash_table_iter_next(&iterator, NULL, &value)) {
        const struct stack_sum *sum = value;
        const struct stack_key *key = key_of(sum);

        if (sums->options->stacks)
            name_stack(sum->command, key, stack);
        update_put(
            sums->writer,
            &(struct update){ .kind = UPDATE_TALLY,
                              .tally = { sum->samples, sum->weight, key->second },
                              .texts = { sum->command, key->frames[0], stack, key->workload } });
    }
    g_hash_table_remove_all(sums->by_key);
    g_hash_table_remove_all(sums->commands);
    sums_forget_recent(sums);
    set_wall_offset(sums);
}
