/* A table of symbols in one block of memory, so that it can pass from one process to another. */
#pragma once

#include "util/error.h"

#include <stdint.h>

#define TABLE_SIZE_LIMIT ((size_t)512 << 20)
#define SYMBOL_LIMIT 1024 /* longer names are cut, and end in "..." */
#define NO_SYMBOL UINT32_MAX

struct table;
struct table_builder;

struct table_builder *table_builder_new(void);

/*
 * Of symbols that start at one place, the one with the lowest rank is kept, and then the plainest.
 * Past TABLE_SIZE_LIMIT, symbols are dropped.
 */
void table_builder_add(struct table_builder *builder, uint64_t start, uint64_t size,
                       const char *name, size_t length, unsigned rank);

/* Frees the builder. */
struct table *table_builder_end(struct table_builder *builder);

/* Takes over `bytes`, which may be hostile but must not change. NULL if they are not a table. */
struct table *table_from_bytes(GBytes *bytes);
GBytes *table_bytes(const struct table *table);

void table_free(struct table *table);

/* The index of the symbol that covers `place`, or NO_SYMBOL. The nearest one is not good enough. */
uint32_t table_find(const struct table *table, uint64_t place);
const char *table_name(const struct table *table, uint32_t index);
