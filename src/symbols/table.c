#include "symbols/table.h"

#include "util/each.h"

#include <string.h>

/* The block holds a uint64_t count, that many entries in order, and the names. */
struct entry {
    uint64_t start;
    uint32_t size;
    uint32_t name; /* an offset into the names */
};

struct table {
    GBytes *bytes;
    const struct entry *entries;
    uint32_t count;
    const char *names;
    size_t names_size;
};

struct candidate {
    struct entry entry;
    uint64_t rank;
};

struct table_builder {
    GArray *candidates;
    GString *names;
    uint64_t last_start;
    bool needs_sorting; /* the kernel's hundred thousand come in order */
};

struct table_builder *table_builder_new(void)
{
    struct table_builder *builder = g_new0(struct table_builder, 1);

    builder->candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    builder->names = g_string_new(NULL);
    return builder;
}

void table_builder_add(struct table_builder *builder, uint64_t start, uint64_t size,
                       const char *name, size_t length, unsigned rank)
{
    const size_t used = builder->names->len + builder->candidates->len * sizeof(struct entry);
    const size_t kept = MIN(length, SYMBOL_LIMIT);
    size_t underscores = 0;

    if (!size || size > UINT32_MAX || !length || used > TABLE_SIZE_LIMIT - (size_t)2 * SYMBOL_LIMIT)
        return;
    while (underscores < kept && name[underscores] == '_')
        underscores++;

    const struct candidate candidate = {
        .entry = { start, (uint32_t)size, (uint32_t)builder->names->len },
        .rank = (uint64_t)rank << 32 | underscores << 16 | kept,
    };
    builder->needs_sorting |= start < builder->last_start;
    builder->last_start = start;
    g_array_append_val(builder->candidates, candidate);
    g_string_append_len(builder->names, name, (gssize)kept);
    if (kept < length)
        g_string_append(builder->names, "...");
    g_string_append_c(builder->names, '\0');
}

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *left = first, *right = second;

    return (left->entry.start > right->entry.start) - (left->entry.start < right->entry.start);
}

struct table *table_builder_end(struct table_builder *builder)
{
    uint64_t *count = g_malloc(sizeof(*count) + builder->candidates->len * sizeof(struct entry) +
                               builder->names->len + 1);
    struct entry *entries = (void *)(count + 1);
    const struct candidate *kept = NULL;

    *count = 0;
    if (builder->needs_sorting)
        g_array_sort(builder->candidates, compare_candidates);
    for_each_item(const struct candidate, candidate, builder->candidates) {
        if (!kept || kept->entry.start != candidate->entry.start)
            ++*count;
        else if (kept->rank <= candidate->rank)
            continue;
        kept = candidate;
        entries[*count - 1] = kept->entry;
    }

    const char *end = mempcpy(entries + *count, builder->names->str, builder->names->len + 1);
    g_array_unref(builder->candidates);
    g_string_free(builder->names, TRUE);
    g_free(builder);
    return table_from_bytes(g_bytes_new_take(count, (size_t)(end - (const char *)count)));
}

struct table *table_from_bytes(GBytes *bytes)
{
    size_t size = 0;
    const uint64_t *count = g_bytes_get_data(bytes, &size);

    if (size <= sizeof(*count) || size > TABLE_SIZE_LIMIT || ((const char *)count)[size - 1] ||
        *count > (size - sizeof(*count) - 1) / sizeof(struct entry)) {
        g_bytes_unref(bytes);
        return NULL;
    }

    struct table *table = g_new(struct table, 1);
    table->bytes = bytes;
    table->entries = (const void *)(count + 1);
    table->count = (uint32_t)*count;
    table->names = (const char *)(table->entries + table->count);
    table->names_size = size - (size_t)(table->names - (const char *)count);
    return table;
}

GBytes *table_bytes(const struct table *table)
{
    return table->bytes;
}

void table_free(struct table *table)
{
    if (table)
        g_bytes_unref(table->bytes);
    g_free(table);
}

uint32_t table_find(const struct table *table, uint64_t place)
{
    const struct entry *entry = table->entries;

    if (!table->count)
        return NO_SYMBOL;
    for (uint32_t left = table->count; left > 1; left -= left / 2) {
        /* The profiled programs have had the cache, so ask for both possible next steps early. */
        __builtin_prefetch(entry + left / 4);
        __builtin_prefetch(entry + left / 2 + left / 4);
        entry += entry[left / 2].start <= place ? left / 2 : 0;
    }
    return entry->start <= place && place - entry->start < entry->size &&
                   entry->name < table->names_size
               ? (uint32_t)(entry - table->entries)
               : NO_SYMBOL;
}

const char *table_name(const struct table *table, uint32_t index)
{
    return table->names + table->entries[index].name;
}
