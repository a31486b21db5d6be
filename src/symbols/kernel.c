#include "symbols/kernel.h"

#include "util/each.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NO_FUNCTION UINT32_MAX

/* Whatever has an address ends the function before it. */
struct mark {
    uint64_t address;
    uint32_t name;       /* an offset into the names, or NO_FUNCTION */
    uint32_t owner : 31; /* a hash of the module's name */
    uint32_t is_local : 1;
};

static bool is_function(char type, const char *name, const char *module)
{
    /* BPF programs come and go unannounced, and lie among others that have no symbol. */
    return strchr("TtWw", type) && !g_str_equal(name, "_etext") &&
           !g_str_equal(name, "_einittext") && !g_str_equal(module, "\t[bpf]");
}

/* A line is "ADDRESS TYPE NAME", and for a module "\t[MODULE]". */
static void add_line(GArray *marks, GString *names, char *line)
{
    char *rest = NULL;
    struct mark mark = { .address = strtoull(line, &rest, 16), .name = NO_FUNCTION };

    /* Without privilege, every address reads as zero. */
    if (!mark.address || strnlen(rest, strlen(" T x")) < strlen(" T x"))
        return;

    char *name = rest + strlen(" T ");
    /* The padding before each function, which never runs. */
    if (strncmp(name, "__pfx_", strlen("__pfx_")) == 0)
        return;
    *strchrnul(name, '\n') = '\0';

    const char *module = strchrnul(name, '\t');
    mark.owner = g_str_hash(module) & INT32_MAX;
    mark.is_local = rest[1] != 'T';
    if (is_function(rest[1], name, module)) {
        mark.name = (uint32_t)names->len;
        g_string_append_len(names, name, (gssize)strlen(name) + 1);
    }
    g_array_append_val(marks, mark);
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

struct table *kernel_symbols(FILE *kallsyms)
{
    g_autoptr(GArray) marks = g_array_new(FALSE, FALSE, sizeof(struct mark));
    g_autoptr(GString) names = g_string_new(NULL);
    struct table_builder *builder = table_builder_new();
    g_autofree char *line = NULL;
    size_t room = 0;

    while (getline(&line, &room, kallsyms) > 0)
        add_line(marks, names, line);
    g_array_sort(marks, compare_marks);
    for_each_item(const struct mark, mark, marks)
        if (mark->name != NO_FUNCTION)
            table_builder_add(builder, mark->address,
                              size_of(mark, &g_array_index(marks, struct mark, marks->len)),
                              names->str + mark->name, strlen(names->str + mark->name),
                              mark->is_local);
    return table_builder_end(builder);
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
