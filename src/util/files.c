#include "util/files.h"

#include "util/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

char *file_text(const char *format, ...)
{
    va_list arguments;
    char *text = NULL;

    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

static int compare_names(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

GPtrArray *directory_names(const char *format, ...)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    return names;
}

GString *descriptor_read_bounded(int fd, const char *path, size_t limit, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    char block[4096];
    ssize_t length;

    while ((length = read(fd, block, sizeof(block))) > 0) {
        g_string_append_len(text, block, length);
        if (text->len > limit)
            return fail_with(NULL, error, ERROR_INVALID, "%s: larger than the limit of %zu KiB",
                             path, limit / 1024);
    }
    if (length < 0)
        return fail_with(NULL, error, ERROR_FAILED, "%s: %s", path, g_strerror(errno));
    return g_steal_pointer(&text);
}

GString *file_read_bounded(const char *path, size_t limit, struct stat *info, GError **error)
{
    autoclose const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    const int cause = errno;

    if (fd < 0)
        return fail_with(NULL, error, cause == ENOENT ? ERROR_UNSUPPORTED : ERROR_FAILED, "%s: %s",
                         path, g_strerror(cause));
    if (fstat(fd, info) != 0 || !S_ISREG(info->st_mode))
        return fail_with(NULL, error, ERROR_INVALID, "%s: not a regular file", path);
    return descriptor_read_bounded(fd, path, limit, error);
}

bool number_parse(const char *text, uint64_t *number)
{
    const bool hexadecimal = g_ascii_strncasecmp(text, "0x", 2) == 0;

    return g_ascii_string_to_unsigned(text + (hexadecimal ? 2 : 0), hexadecimal ? 16 : 10, 0,
                                      UINT64_MAX, number, NULL);
}

GStrv status_words(const char *status, const char *field)
{
    /* The kernel escapes line ends in the process's name, so it cannot forge a field. */
    g_autofree char *heading = g_strconcat("\n", field, ":", NULL);
    const char *found = strstr(status, heading);
    const char *start = found ? found + strlen(heading) : "";
    g_autofree char *line = g_strndup(start, strcspn(start, "\n"));

    return g_strsplit_set(g_strstrip(line), " \t", -1);
}
