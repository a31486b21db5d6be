#include "symbols/kernel.h"

#include <string.h>
#include <unistd.h>

/* A line is "ADDRESS TYPE NAME", and for a module "\t[MODULE]". */
struct line {
    uint64_t address;
    const char *name;
    uint16_t length; /* with the module */
    uint16_t bare_length;
    char type;
};

static GArray *parse_lines(const char *text)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct line));

    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        struct line line = { 0 };

        for (; g_ascii_isxdigit(*text); text++)
            line.address = line.address << 4 | (unsigned)g_ascii_xdigit_value(*text);
        /* Without privilege, every address reads as zero. */
        if (!line.address || end - text <= (ptrdiff_t)strlen(" T "))
            continue;
        line.type = text[1];
        line.name = text + strlen(" T ");
        line.length = (uint16_t)(end - line.name);
        line.bare_length =
            (uint16_t)((const char *)(memchr(line.name, '\t', line.length) ?: end) - line.name);
        g_array_append_val(lines, line);
    }
    return lines;
}

static int compare_lines(const void *first, const void *second)
{
    const struct line *left = first, *right = second;

    return (left->address > right->address) - (left->address < right->address);
}

static bool belongs_to(const struct line *line, const char *module, size_t length)
{
    return (size_t)(line->length - line->bare_length) == length &&
           memcmp(line->name + line->bare_length, module, length) == 0;
}

static bool is_function(const struct line *line)
{
    /* Padding before a function, and marks at the ends of sections. */
    static const char *const marks[] = { "__pfx_", "_etext\n", "_einittext\n" };

    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (strncmp(line->name, marks[i], strlen(marks[i])) == 0)
            return false;
    /* BPF programs come and go unannounced, and lie among others that have no symbol. */
    return strchr("TtWw", line->type) && !belongs_to(line, "\t[bpf]", strlen("\t[bpf]"));
}

struct table *kernel_symbols(const char *kallsyms)
{
    const uint64_t page = (uint64_t)getpagesize();
    g_autoptr(GArray) lines = parse_lines(kallsyms);
    struct table_builder *builder = table_builder_new();

    g_array_sort(lines, compare_lines);
    for (unsigned i = 0, later = 0; i < lines->len; i++) {
        const struct line *line = &g_array_index(lines, struct line, i);
        /* Sizes are not given. Past a module's last page may lie anything. */
        uint64_t size = page - line->address % page;

        while (later < lines->len &&
               g_array_index(lines, struct line, later).address <= line->address)
            later++;
        if (later < lines->len) {
            const struct line *next = &g_array_index(lines, struct line, later);
            const uint64_t gap = next->address - line->address;

            if (gap < size || belongs_to(next, line->name + line->bare_length,
                                         (size_t)(line->length - line->bare_length)))
                size = gap;
        }
        if (is_function(line))
            table_builder_add(builder, line->address, size, line->name, line->length,
                              line->type != 'T');
    }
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
