#include "symbols/debuginfo.h"

#include "symbols/paths.h"
#include "util/descriptors.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define SEGMENT_LIMIT 64

struct search {
    const char *build_id;
    GElf_Word checksum;
    struct elf_file found;
};

void elf_file_close(struct elf_file file)
{
    elf_end(file.elf);
    close_any(file.fd);
}

GArray *elf_code_segments(Elf *elf)
{
    GArray *segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    GElf_Phdr segment;

    for (int i = 0; segments->len < SEGMENT_LIMIT && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
            g_array_append_val(segments, segment);
    return segments;
}

Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names = 0;

    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) &&
            g_strcmp0(elf_strptr(elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

char *debuginfo_build_id(Elf *elf)
{
    const void *bytes = NULL;
    const ssize_t length = dwelf_elf_gnu_build_id(elf, &bytes);
    GString *text = g_string_new(NULL);

    for (ssize_t i = 0; i < MIN(length, NAME_MAX); i++)
        g_string_append_printf(text, "%02x", ((const unsigned char *)bytes)[i]);
    return g_string_free(text, FALSE);
}

static GElf_Word checksum_of(int fd)
{
    unsigned char block[65536];
    uLong sum = 0;

    for (ssize_t length; (length = read(fd, block, sizeof(block))) > 0;)
        sum = crc32(sum, block, (uInt)length);
    return (GElf_Word)sum;
}

static void consider(struct search *search, int root, const char *path)
{
    const int fd = search->found.elf ? -1 : path_read(path_below(root, path, 0));

    if (fd < 0)
        return;

    const struct elf_file file = { fd, elf_begin(fd, ELF_C_READ, NULL) };
    g_autofree char *build_id = debuginfo_build_id(file.elf);
    if (elf_kind(file.elf) == ELF_K_ELF && g_str_equal(build_id, search->build_id) &&
        (*build_id || checksum_of(fd) == search->checksum))
        search->found = file;
    else
        elf_file_close(file);
}

struct elf_file debuginfo_find(Elf *elf, const struct debug_places *places)
{
    g_autofree char *build_id = debuginfo_build_id(elf);
    struct search search = { .build_id = build_id, .found.fd = -1 };
    const char *link = dwelf_elf_gnu_debuglink(elf, &search.checksum);
    autoclose const int own_root = open("/", O_PATH | O_CLOEXEC);

    if (*build_id) {
        g_autofree char *path =
            g_strdup_printf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", build_id, build_id + 2);

        consider(&search, places->root, path);
        consider(&search, own_root, path);
    }
    if (link && !strchr(link, '/')) {
        g_autofree char *directory = g_path_get_dirname(places->path);
        g_autofree char *hidden = g_build_filename(".debug", link, NULL);
        g_autofree char *mirrored = g_build_filename(DEBUG_DIRECTORY, directory, link, NULL);

        consider(&search, places->directory, link);
        consider(&search, places->directory, hidden);
        consider(&search, places->root, mirrored);
        consider(&search, own_root, mirrored);
    }

    return search.found;
}

struct elf_file debuginfo_embedded(Elf *elf)
{
    GElf_Shdr header;
    const Elf_Data *data = elf_rawdata(elf_section_named(elf, ".gnu_debugdata", &header), NULL);
    struct elf_file file = { .fd = -1 };

    if (!data || !data->d_buf)
        return file;
    /* elfutils unpacks only what it reads from a descriptor. */
    file.fd = memfd_create("debugdata", MFD_CLOEXEC);
    if (write(file.fd, data->d_buf, data->d_size) > 0)
        file.elf = dwelf_elf_begin(file.fd);
    return file;
}
