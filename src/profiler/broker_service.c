#include "profiler/broker_service.h"

#include "profiler/decoder.h"
#include "profiler/loader.h"
#include "profiler/privacy.h"
#include "profiler/synthesize.h"
#include "symbols/kernel.h"
#include "util/child.h"
#include "util/descriptors.h"
#include "util/files.h"
#include "util/message.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define JIT_TEXT_LIMIT ((size_t)32 << 20) /* of a longer perf-PID.map, only the end is read */

static int new_file(void)
{
    return memfd_create("hwperf", MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

/* Sealed, because the profiler maps it, and a loader that was taken over may have passed it on. */
static void attach(struct broker_result *result, int file, bool is_written)
{
    if (is_written && fcntl(file, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) == 0)
        result->fds[result->count++] = file;
    else
        close_any(file);
}

static void attach_bytes(struct broker_result *result, GBytes *bytes)
{
    const int file = new_file();

    attach(result, file, write_bytes(file, bytes));
}

static void open_events(const struct plan *plan, unsigned cpu, struct broker_result *result)
{
    const int count = sampling_open(plan, cpu, result->fds);

    result->count = (unsigned)MAX(count, 0);
    result->reply.error = MAX(-count, 0);
}

static void list_processes(struct broker_result *result)
{
    g_autoptr(GBytes) records = synthesize_processes();

    attach_bytes(result, records);
}

/* The kernel gives every process of our word size the same one. */
static struct found own_vdso(void)
{
    const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
    g_autoptr(GBytes) bytes = g_bytes_new_static(
        image, image ? image->e_shoff + (size_t)image->e_shnum * image->e_shentsize : 0);
    const struct found found = { .fd = new_file(), .root = -1, .stamp.size = 1 };

    write_bytes(found.fd, bytes);
    return found;
}

static bool may_name(const struct plan *plan, const struct found *file, const char *path)
{
    return sampling_of(plan)->options.private_names || privacy_is_public(file, path);
}

static void load_file(const struct plan *plan, const struct found *file, const char *path,
                      struct broker_result *result)
{
    const bool wants_rules = sampling_unwinds(sampling_of(plan));

    if (!result->reply.may_name && !wants_rules)
        return;

    const struct loading loading = { path, result->reply.may_name, wants_rules, new_file(),
                                     new_file() };
    const bool is_loaded = loader_run(file, &loading);
    attach(result, loading.table, is_loaded);
    attach(result, loading.outline, result->count);
}

static void find_file(const struct plan *plan, const struct broker_request *request,
                      struct broker_result *result)
{
    const struct found found = request->file.inode ? finder_mapped_file(request) : own_vdso();

    result->reply = (struct broker_reply){
        .error = found.fd < 0 ? ENOENT : 0,
        .may_name = !request->file.inode || may_name(plan, &found, request->path),
        .stamp = found.stamp,
    };
    if (found.fd >= 0 && request->kind == BROKER_LOAD)
        load_file(plan, &found, request->path, result);
    found_close(found);
}

static void read_kernel(const struct broker_request *request, struct broker_result *result)
{
    g_autofree char *modules = file_text("/proc/modules");
    char buffer[BUFSIZ]; /* stdio would read /proc a kilobyte at a time */

    result->reply.stamp =
        (struct stamp){ .size = 1, .changed = kernel_modules_digest(modules ?: "") };
    if (stamp_equal(&result->reply.stamp, &request->known))
        return;

    FILE *kallsyms = fopen("/proc/kallsyms", "re");
    if (!kallsyms)
        return;
    setvbuf(kallsyms, buffer, _IOFBF, sizeof(buffer));

    struct table *table = kernel_symbols(kallsyms);
    attach_bytes(result, table_bytes(table));
    table_free(table);
    fclose(kallsyms);
}

static void read_jit_map(const struct plan *plan, const struct broker_request *request,
                         struct broker_result *result)
{
    const struct found found = finder_jit_map(request);
    const uint64_t size = found.stamp.size;

    result->reply = (struct broker_reply){
        .error = found.fd < 0 ? ENOENT : 0,
        .may_name = found.fd >= 0 && may_name(plan, &found, JIT_MAP_PREFIX),
        .stamp = found.stamp,
        .offset = MAX(request->offset, size - MIN(size, JIT_TEXT_LIMIT)),
    };
    if (result->reply.may_name && !stamp_equal(&found.stamp, &request->known)) {
        const int file = new_file();
        off_t offset = (off_t)result->reply.offset;

        attach(result, file,
               sendfile(file, found.fd, &offset, size - MIN(size, result->reply.offset)) >= 0);
    }
    found_close(found);
}

static void start_decoder(struct child *decoder, struct broker_result *result)
{
    child_stop(decoder);
    if (child_start(decoder, "hwperf-decoder", decoder_serve, NULL, NULL) &&
        (result->fds[0] = dup(decoder->socket)) >= 0)
        result->count = 1;
}

static void run(const struct plan *plan, struct child *decoder,
                const struct broker_request *request, struct broker_result *result)
{
    switch (request->kind) {
    case BROKER_OPEN:
        open_events(plan, request->cpu, result);
        break;
    case BROKER_PROCESSES:
        list_processes(result);
        break;
    case BROKER_IDENTIFY:
    case BROKER_LOAD:
        find_file(plan, request, result);
        break;
    case BROKER_KERNEL:
        read_kernel(request, result);
        break;
    case BROKER_JIT:
        read_jit_map(plan, request, result);
        break;
    case BROKER_DECODER:
        start_decoder(decoder, result);
        break;
    default:
        result->reply.error = EINVAL;
    }
}

void broker_serve(int socket, const struct plan *plan)
{
    struct broker_request request;
    struct child decoder = { 0 };

    while (message_receive(socket, &request, sizeof(request), NULL, NULL)) {
        struct broker_result result = { 0 };

        request.path[sizeof(request.path) - 1] = '\0';
        run(plan, &decoder, &request, &result);
        message_send(socket, &result.reply, sizeof(result.reply), result.fds, result.count);
        broker_result_close(result);
    }
    child_stop(&decoder);
}
