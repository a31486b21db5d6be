#include "lib/tree.h"

#include "lib/process.h"
#include "util/each.h"

/* Mutual recursion can make any number of paths. Past these, a region's callers are not told apart.
 */
#define PATHS_FOR_A_REGION 256
#define PATH_BYTES ((size_t)64 << 20)
#define SEPARATE_THREADS 1024

struct used_region {
    unsigned number; /* in the journal and the arena alike */
    struct region_record *record;
    GPtrArray *paths; /* struct path_record */
};

static size_t record_size(const struct process *process)
{
    return sizeof(struct path_record) + sums_size(process->setup->counted_count);
}

static bool is_full(const struct process *process)
{
    return process->tree.path_count * record_size(process) >= PATH_BYTES;
}

static struct used_region *find_region(const struct tree *tree, const struct hwperf_region *region)
{
    return region->index < tree->regions->len ? tree->regions->pdata[region->index] : NULL;
}

static struct used_region *use_region(struct process *process, const struct hwperf_region *region)
{
    struct tree *tree = &process->tree;

    if (find_region(tree, region))
        return find_region(tree, region);

    struct region_record *record = journal_add_text(
        &process->journal, RECORD_REGION, sizeof(*record), region->name, strlen(region->name));
    if (!record)
        return NULL;
    arena_add_name(&process->arena, region->name);
    g_ptr_array_set_size(tree->regions, (int)MAX(tree->regions->len, region->index + 1));

    const struct used_region used = { ++tree->region_count, record, g_ptr_array_new() };
    return tree->regions->pdata[region->index] = g_memdup2(&used, sizeof(used));
}

static struct slot *slot_with_row(struct process *process, struct thread *thread,
                                  const struct hwperf_region *region)
{
    const struct used_region *used = use_region(process, region);

    if (!used || !thread_add_slots(thread, region->index + 1))
        return NULL;

    struct slot *slot = &thread->slots[region->index];
    if (!slot->row)
        slot->row = arena_add_row(&process->arena, used->number, thread->uncounted);
    return slot->row ? slot : NULL;
}

bool tree_select(struct thread *thread, const struct hwperf_region *region)
{
    struct path *const first = thread_path(thread, region);
    struct path *const parent = thread->top->deepest;
    struct path *path = first;

    if (!first || first->open)
        return first;
    do
        path = path->next;
    while (path->parent != parent && path != first);

    struct slot *slot = &thread->slots[region->index];
    if (path->parent != parent && !(path = slot->unplaced))
        return false;
    path->parent = parent;
    slot->path = path;
    return true;
}

bool tree_grow(struct process *process, struct thread *thread, const struct hwperf_region *region)
{
    if (tree_select(thread, region))
        return true;

    struct slot *slot = slot_with_row(process, thread, region);
    if (!slot)
        return false;

    struct path *parent = thread->top->deepest;
    const bool is_unplaced = slot->path_count == PATHS_FOR_A_REGION || is_full(process);
    const struct path_record draft = { .region = (uint32_t)slot->row->region,
                                       .parent = is_unplaced ? PATH_UNPLACED : parent->number,
                                       .thread = thread->tree_id,
                                       .uncounted = thread->uncounted };
    struct path_record *record =
        journal_add(&process->journal, RECORD_PATH, record_size(process), &draft, sizeof(draft));
    if (!record)
        return false;
    g_ptr_array_add(find_region(&process->tree, region)->paths, record);

    struct path *path = g_new(struct path, 1);
    *path = (struct path){ record, slot->row, parent, slot->path ? slot->path->next : path,
                           .number = ++process->tree.path_count };
    if (slot->path)
        slot->path->next = path;
    slot->path = path;
    slot->unplaced = is_unplaced ? path : NULL;
    slot->path_count++;
    return true;
}

void tree_hand_over(struct process *process, struct thread *thread)
{
    if (process->threads_seen > SEPARATE_THREADS || is_full(process)) {
        process->tree.merges_threads = true;
        return;
    }
    thread->tree_id = thread->id;
    for (struct slot *slot = thread->slots; slot && slot < thread->slots + thread->slot_count;
         slot++) {
        for (struct path *next; slot->path_count; slot->path_count--, slot->path = next) {
            next = slot->path->next;
            g_free(slot->path);
        }
        slot->path = slot->unplaced = NULL;
    }
}

void tree_count_mismatch(struct process *process, struct thread *thread,
                         const struct hwperf_region *region)
{
    const struct slot *slot = slot_with_row(process, thread, region);

    if (!slot)
        return;
    find_region(&process->tree, region)->record->mismatches++;
    shared_store(slot->row->mismatches, slot->row->mismatches + 1);
    /* A path says which events the thread lacks, so that none of them shows as 0. */
    if (!slot->path)
        tree_grow(process, thread, region);
}

struct path_record *tree_sum(const struct process *process, const struct hwperf_region *region)
{
    const struct used_region *used = find_region(&process->tree, region);
    struct path_record *sum = g_malloc0(record_size(process));

    if (used)
        for_each_pointer(const struct path_record, path, used->paths)
            path_record_add(sum, path, process->setup->counted_count);
    return sum;
}
