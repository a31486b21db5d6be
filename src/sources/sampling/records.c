#include "sources/sampling/records.h"

#include <string.h>

struct cursor {
    uint64_t next;
    uint64_t lost; /* as last told */
};

struct records {
    struct record **ring; /* NULL while no client is reading */
    unsigned limit;
    uint64_t first, end; /* the numbers of the records that it holds */
    uint64_t lost;
    GHashTable *cursors; /* by client */
};

struct records *records_new(void)
{
    struct records *records = g_new0(struct records, 1);

    records->cursors = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return records;
}

static void empty(struct records *records)
{
    while (records->first < records->end)
        g_free(records->ring[records->first++ % records->limit]);
    g_clear_pointer(&records->ring, g_free);
}

void records_free(struct records *records)
{
    if (!records)
        return;
    empty(records);
    g_hash_table_unref(records->cursors);
    g_free(records);
}

void records_set_limit(struct records *records, unsigned limit)
{
    if (limit != records->limit)
        empty(records);
    records->limit = limit;
}

bool records_have_readers(const struct records *records)
{
    return records->limit && g_hash_table_size(records->cursors);
}

void records_add(struct records *records, const struct record *record)
{
    if (!records_have_readers(records))
        return;
    if (!records->ring)
        records->ring = g_new(struct record *, records->limit);
    if (records->end - records->first == records->limit)
        g_free(records->ring[records->first++ % records->limit]);

    const size_t command_size = strlen(record->command) + 1;
    const size_t function_size = strlen(record->function) + 1;
    struct record *copy = g_malloc(sizeof(*copy) + command_size + function_size);
    char *texts = (char *)(copy + 1);
    *copy = (struct record){ record->overflow, memcpy(texts, record->command, command_size),
                             memcpy(texts + command_size, record->function, function_size) };
    records->ring[records->end++ % records->limit] = copy;
}

void records_lose(struct records *records, uint64_t count)
{
    records->lost += count;
}

uint64_t records_missed(struct records *records, int client)
{
    struct cursor *cursor = g_hash_table_lookup(records->cursors, GINT_TO_POINTER(client));

    if (!cursor) {
        cursor = g_memdup2(&(struct cursor){ records->end, records->lost }, sizeof(struct cursor));
        g_hash_table_insert(records->cursors, GINT_TO_POINTER(client), cursor);
    }

    const struct cursor before = *cursor;
    *cursor = (struct cursor){ MAX(before.next, records->first), records->lost };
    return cursor->next - before.next + cursor->lost - before.lost;
}

const struct record *records_next(struct records *records, int client)
{
    struct cursor *cursor = g_hash_table_lookup(records->cursors, GINT_TO_POINTER(client));

    return cursor->next < records->end ? records->ring[cursor->next++ % records->limit] : NULL;
}

void records_forget(struct records *records, int client)
{
    if (g_hash_table_remove(records->cursors, GINT_TO_POINTER(client)) &&
        !g_hash_table_size(records->cursors))
        empty(records);
}
