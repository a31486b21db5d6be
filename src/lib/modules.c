#include "lib/modules.h"

#include "util/each.h"

#include <link.h>
#include <stdbool.h>
#include <string.h>

struct segment {
    uint64_t start;
    uint64_t size;
    uint64_t offset;
    uint64_t since; /* modules->unloads when it was first seen */
    unsigned module;
};

struct survey {
    struct modules *modules;
    GArray *earlier; /* NULL until a change is found */
};

void modules_init(struct modules *modules)
{
    *modules = (struct modules){ g_ptr_array_new(), g_array_new(0, 0, sizeof(struct segment)) };
}

static void find_build_id(const char *notes, const ElfW(Phdr) * header, GString *id)
{
    const size_t mask = (header->p_align == 8 ? 8 : 4) - 1;

    for (size_t at = 0; !id->len && at + sizeof(ElfW(Nhdr)) <= header->p_memsz;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        const size_t body = (at + sizeof(*note) + note->n_namesz + mask) & ~mask;
        const size_t end = body + note->n_descsz;

        if (end <= header->p_memsz && note->n_type == NT_GNU_BUILD_ID &&
            note->n_namesz == sizeof(ELF_NOTE_GNU) &&
            memcmp(note + 1, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
            for (size_t i = body; i < end; i++)
                g_string_append_printf(id, "%02x", (unsigned char)notes[i]);
        at = (end + mask) & ~mask;
    }
}

/* The program has no name here, and the vDSO no directory. */
static char *path_of(const char *name)
{
    if (!*name)
        return g_file_read_link("/proc/self/exe", NULL) ?: g_strdup("[program]");
    return strchr(name, '/') ? g_canonicalize_filename(name, NULL) : g_strdup(name);
}

static unsigned module_for(struct modules *modules, const struct dl_phdr_info *info)
{
    g_autoptr(GString) id = g_string_new(NULL);
    g_autofree char *path = path_of(info->dlpi_name);

    for (const ElfW(Phdr) *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum;
         header++)
        if (header->p_type == PT_NOTE)
            find_build_id((const char *)(info->dlpi_addr + header->p_vaddr), header, id);
    for (unsigned i = 0; i < modules->all->len; i++) {
        const struct module *known = modules->all->pdata[i];

        if (g_str_equal(known->path, path) && g_str_equal(known->build_id, id->str))
            return i + 1;
    }

    const struct module module = { g_steal_pointer(&path), g_strdup(id->str) };
    g_ptr_array_add(modules->all, g_memdup2(&module, sizeof(module)));
    return modules->all->len;
}

static int visit(struct dl_phdr_info *info, size_t size, void *data)
{
    struct survey *survey = data;
    struct modules *modules = survey->modules;

    (void)size;
    if (!survey->earlier) {
        if (info->dlpi_adds == modules->loads && info->dlpi_subs == modules->unloads)
            return true;
        modules->loads = info->dlpi_adds;
        modules->unloads = info->dlpi_subs;
        survey->earlier = modules->segments;
        modules->segments = g_array_new(FALSE, FALSE, sizeof(struct segment));
    }

    const unsigned module = module_for(modules, info);
    for (const ElfW(Phdr) *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum;
         header++) {
        struct segment segment = { info->dlpi_addr + header->p_vaddr, header->p_memsz,
                                   header->p_offset, modules->unloads, module };

        if (header->p_type != PT_LOAD || !(header->p_flags & PF_X))
            continue;
        for_each_item(const struct segment, earlier, survey->earlier)
            if (earlier->start == segment.start && earlier->module == module)
                segment.since = earlier->since;
        g_array_append_val(modules->segments, segment);
    }
    return false;
}

void modules_refresh(struct modules *modules)
{
    struct survey survey = { modules, NULL };

    dl_iterate_phdr(visit, &survey);
    g_clear_pointer(&survey.earlier, g_array_unref);
}

unsigned modules_find(const struct modules *modules, uint64_t address, uint64_t unloads,
                      uint64_t *offset)
{
    *offset = 0;
    for_each_item(const struct segment, segment, modules->segments) {
        if (address - segment->start < segment->size && segment->since <= unloads) {
            *offset = address - segment->start + segment->offset;
            return segment->module;
        }
    }
    return 0;
}
