/*
 * The memory that holds all that a report will say, in the form of formats/journal.h. It maps the
 * report's file, or else is copied there. All under the lock.
 */
#pragma once

#include "formats/journal.h"
#include "lib/journal_copy.h"

struct journal {
    struct journal_header *header;
    int fd;                       /* -1 once new records are only in memory */
    GArray *chunks;               /* the mappings */
    size_t used;                  /* of the last */
    size_t size;                  /* of all */
    struct head_record *heads[2]; /* the valid one first; they take turns */
    struct journal_copy *copy;    /* NULL unless the file is a copy */
    int memory;                   /* what the keeper copies, or -1 */
    int lifeline;                 /* to the keeper, or -1 */
};

/* It copies `fd`, an empty file or -1. False if there is no memory. A forked child has none of it.
 */
bool journal_init(struct journal *journal, const struct journal_header *header, int fd,
                  bool may_map);

/* Brings the file up to date, if it is a copy. False, with errno set, if it cannot be written. */
bool journal_save(struct journal *journal);

/* Nothing more is added or copied to the file. */
void journal_close_file(struct journal *journal);

/*
 * Publishes a record of at least `size` bytes: a copy of `draft`, whose own struct record is
 * ignored, and then zeroes. It never moves, and has faulted in. NULL if there is no memory.
 */
void *journal_add(struct journal *journal, enum record_kind kind, size_t size, const void *draft,
                  size_t draft_size);

/* The same for a record that is `text_offset` bytes of zeroes and then `length` of text. */
void *journal_add_text(struct journal *journal, enum record_kind kind, size_t text_offset,
                       const char *text, size_t length);

void journal_set_head(struct journal *journal, const GString *text);

/* For journal_print. The caller frees the array. */
GPtrArray *journal_records(const struct journal *journal);

/* Moves it into private memory, so that the file can be truncated. False if there is none. */
bool journal_leave_file(struct journal *journal);
