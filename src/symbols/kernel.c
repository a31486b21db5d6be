#include "symbols/kernel.h"

#include "util/each.h"

#include <string.h>
#include <unistd.h>

#define NO_FUNCTION UINT32_MAX
#define BATCH 256

/* Whatever has an address ends the function before it. */
struct mark {
    uint64_t address;
    uint32_t name;       /* an offset into the names, or NO_FUNCTION */
    uint32_t owner : 31; /* a hash of the module's name */
    uint32_t is_local : 1;
};

/* Marks that wait until the one after them is known. */
struct pending {
    GArray *marks;
    GString *names;
    struct table_builder *builder;
};

static bool is_function(char type, const char *name, const char *module)
{
    /* BPF programs come and go unannounced, and lie among others that have no symbol. */
    return strchr("TtWw", type) && !g_str_equal(name, "_etext") &&
           !g_str_equal(name, "_einittext") && !g_str_equal(module, "\t[bpf]");
}

static int compare_marks(const void *first, const void *second)
{
    const struct mark *left = first, *right = second;

    return (left->address > right->address) - (left->address < right->address);
}

/* Sizes are not given. Past a module's last page may lie anything. */
static uint64_t size_of(const struct mark *mark, const struct mark *end)
{
    const uint64_t page = (uint64_t)getpagesize();
    const uint64_t rest_of_page = page - mark->address % page;
    const struct mark *next = mark;

    while (next < end && next->address == mark->address)
        next++;
    if (next == end)
        return rest_of_page;
    return MIN(next->address - mark->address,
               next->owner == mark->owner ? UINT64_MAX : rest_of_page);
}

/* The marks must be in order. */
static void add_pending(const struct pending *pending)
{
    const struct mark *end = &g_array_index(pending->marks, struct mark, pending->marks->len);

    for_each_item(const struct mark, mark, pending->marks) {
        if (mark->name == NO_FUNCTION)
            continue;

        const char *name = pending->names->str + mark->name;
        table_builder_add(pending->builder, mark->address, size_of(mark, end), name, strlen(name),
                          mark->is_local);
    }
    g_array_set_size(pending->marks, 0);
    g_string_truncate(pending->names, 0);
}

/* Several times as fast as strtoull. */
static uint64_t parse_address(char **at)
{
    uint64_t address = 0;

    for (; g_ascii_isxdigit(**at); ++*at)
        address = address << 4 | (uint64_t)((**at & 0xf) + (**at > '9') * 9);
    return address;
}

/* A line is "ADDRESS TYPE NAME", and for a module "\t[MODULE]". */
static void add_line(const struct pending *pending, char *line)
{
    struct mark mark = { .address = parse_address(&line), .name = NO_FUNCTION };
    GArray *marks = pending->marks;

    /* Without privilege, every address reads as zero. */
    if (!mark.address || strnlen(line, strlen(" T x")) < strlen(" T x"))
        return;

    char *name = line + strlen(" T ");
    /* The padding before each function, which never runs. */
    if (strncmp(name, "__pfx_", strlen("__pfx_")) == 0)
        return;

    char *end = strchrnul(name, '\n');
    *end = '\0';

    const char *module = strchrnul(name, '\t');
    mark.owner = g_str_hash(module) & INT32_MAX;
    mark.is_local = line[1] != 'T';
    /* The kernel's own symbols come first and in order, so they need not pile up. */
    if (!*module && marks->len >= BATCH &&
        mark.address > g_array_index(marks, struct mark, marks->len - 1).address) {
        g_array_append_val(marks, mark);
        add_pending(pending);
    }
    if (is_function(line[1], name, module)) {
        mark.name = (uint32_t)pending->names->len;
        g_string_append_len(pending->names, name, end + 1 - name);
    }
    g_array_append_val(marks, mark);
}

struct table *kernel_symbols(FILE *kallsyms)
{
    g_autoptr(GArray) marks = g_array_new(FALSE, FALSE, sizeof(struct mark));
    g_autoptr(GString) names = g_string_new(NULL);
    const struct pending pending = { marks, names, table_builder_new() };
    g_autofree char *line = NULL;
    size_t room = 0;

    while (getline(&line, &room, kallsyms) > 0)
        add_line(&pending, line);
    g_array_sort(marks, compare_marks);
    add_pending(&pending);
    return table_builder_end(pending.builder);
}

uint64_t kernel_modules_digest(const char *modules)
{
    g_auto(GStrv) lines = g_strsplit(modules, "\n", -1);
    uint64_t digest = 0;

    /* "NAME SIZE USES USERS STATE ADDRESS", of which the uses change all the time. */
    for (char **line = lines; *line; line++) {
        const char *address = strstr(*line, " 0x");

        (*line)[strcspn(*line, " ")] = '\0';
        digest = digest * 31 + g_str_hash(*line) +
                 (address ? g_ascii_strtoull(address + 1, NULL, 16) : 0);
    }
    return digest;
}
