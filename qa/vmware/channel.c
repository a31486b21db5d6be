/* Takes the place of the channel beneath the real GuestLib, and answers as an ESXi host does. */
#include "script.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATH = 0, NARROW = 4, WIDE = 8 };

/* In the order of their ids, from 1, under the names of their getters. */
static const struct statistic {
    const char *name;
    int bytes;
} statistics[] = {
    { "CpuReservationMHz", NARROW },
    { "CpuLimitMHz", NARROW },
    { "CpuShares", NARROW },
    { "CpuUsedMs", WIDE },
    { "HostProcessorSpeed", NARROW },
    { "MemReservationMB", NARROW },
    { "MemLimitMB", NARROW },
    { "MemShares", NARROW },
    { "MemMappedMB", NARROW },
    { "MemActiveMB", NARROW },
    { "MemOverheadMB", NARROW },
    { "MemBalloonedMB", NARROW },
    { "MemSwappedMB", NARROW },
    { "MemSharedMB", NARROW },
    { "MemSharedSavedMB", NARROW },
    { "MemUsedMB", NARROW },
    { "ElapsedMs", WIDE },
    { "ResourcePoolPath", PATH },
    { "CpuStolenMs", WIDE },
    { "MemTargetSizeMB", WIDE },
    { "HostNumCpuCores", NARROW },
    { "HostCpuUsedMs", WIDE },
    { "HostMemSwappedMB", WIDE },
    { "HostMemSharedMB", WIDE },
    { "HostMemUsedMB", WIDE },
    { "HostMemPhysMB", WIDE },
    { "HostMemPhysFreeMB", WIDE },
    { "HostMemKernOvhdMB", WIDE },
    { "HostMemMappedMB", WIDE },
    { "HostMemUnmappedMB", WIDE },
    { "MemZippedMB", NARROW },
    { "MemZipSavedMB", NARROW },
    { "MemLLSwappedMB", NARROW },
    { "MemSwapTargetMB", NARROW },
    { "MemBalloonTargetMB", NARROW },
    { "MemBalloonMaxMB", NARROW },
    { "ResourcePoolPath", PATH },
    { "MemShares64", WIDE },
};

#define FIRST_HOST_ID 21
#define LAST_HOST_ID 30
#define V2_PATH_BYTES 512

static bool is_valid(GHashTable *state, unsigned id)
{
    if (id >= FIRST_HOST_ID && id <= LAST_HOST_ID && script_says(state, "host_info", "hidden"))
        return false;
    return !script_says(state, statistics[id - 1].name, "none");
}

static void put_little(GString *out, uint64_t value, int bytes)
{
    for (int i = 0; i < bytes; i++)
        g_string_append_c(out, (char)(value >> 8 * i));
}

static void put_big(GString *out, uint64_t value, int bytes)
{
    while (bytes--)
        g_string_append_c(out, (char)(value >> 8 * bytes));
}

/* A packed structure that ends with the pool's path. */
static void put_v2(GString *out, GHashTable *state)
{
    char path[V2_PATH_BYTES] = "";
    unsigned id = 1;

    for (; statistics[id - 1].bytes != PATH; id++) {
        put_little(out, is_valid(state, id), NARROW);
        put_little(out, script_number(state, statistics[id - 1].name), statistics[id - 1].bytes);
    }
    put_little(out, is_valid(state, id), 1);
    g_strlcpy(path, script_text(state, statistics[id - 1].name), sizeof(path));
    g_string_append_len(out, path, sizeof(path));
}

/* A length, and then an XDR array. */
static void put_v3(GString *out, GHashTable *state)
{
    const uint64_t count = MIN(script_number(state, "last_id"), G_N_ELEMENTS(statistics));
    g_autoptr(GString) body = g_string_new(NULL);

    put_big(body, count, NARROW);
    for (unsigned id = 1; id <= count; id++) {
        const struct statistic *statistic = &statistics[id - 1];
        const char *text = script_text(state, statistic->name);

        put_big(body, id, NARROW);
        put_big(body, is_valid(state, id), NARROW);
        if (statistic->bytes == PATH) {
            put_big(body, strlen(text), NARROW);
            put_big(g_string_append(body, text), 0, (int)(-strlen(text) % NARROW));
        } else {
            put_big(body, script_number(state, statistic->name), statistic->bytes);
        }
    }
    if (script_says(state, "reply", "truncated"))
        g_string_truncate(body, body->len / 2);
    put_little(out, body->len, NARROW);
    g_string_append_len(out, body->str, (gssize)body->len);
}

static void misbehave(GHashTable *state)
{
    while (script_says(state, "reply", "hang"))
        pause();
    if (script_says(state, "reply", "late"))
        g_usleep(G_USEC_PER_SEC / 2);
    if (script_says(state, "reply", "crash")) {
        /* As the library's Panic does. Without the reset, a sanitizer would report it. */
        puts("PANIC");
        fflush(stdout);
        (void)signal(SIGSEGV, SIG_DFL);
        (void)raise(SIGSEGV);
    }
}

static bool answer(GString *out, GHashTable *state, const char *request)
{
    const bool is_v3 = g_str_equal(request, "guestlib.info.get 3");

    if (script_says(state, "reply", "refuse") || !g_str_has_prefix(request, "guestlib.info.get ")) {
        g_string_assign(out, "Unknown command");
        return false;
    }
    if (is_v3 && script_says(state, "reply", "v2")) {
        g_string_assign(out, "Unsupported version");
        return false;
    }
    put_little(out, is_v3 ? 3 : 2, NARROW);
    put_little(out, script_number(state, "session"), WIDE);
    (is_v3 ? put_v3 : put_v2)(out, state);
    return true;
}

char VmCheck_IsVirtualWorld(void);
int RpcChannel_SendOne(char **reply, size_t *size, const char *format, ...) G_GNUC_PRINTF(3, 4);

char VmCheck_IsVirtualWorld(void)
{
    g_autoptr(GHashTable) state = script_play();

    script_log("open");
    return (char)g_str_has_prefix(script_text(state, "platform"), "vmware");
}

int RpcChannel_SendOne(char **reply, size_t *size, const char *format, ...)
{
    g_autoptr(GHashTable) state = script_play();
    GString *out = g_string_new(NULL);
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *request = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    script_log(request);
    misbehave(state);

    const bool answered = answer(out, state, request);
    *size = out->len;
    *reply = g_string_free(out, FALSE);
    return answered;
}

/* GuestLib comes from $FAKE_HOST alone: a copy on the system might not let us in beneath it. */
void *dlopen(const char *file, int mode)
{
    void *(*const real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");

    if (!file || !strcasestr(file, "guestlib"))
        return real(file, mode);

    g_autofree char *path = g_build_filename(getenv("FAKE_HOST"), file, NULL);
    return real(path, mode);
}

/* Every other way to a hypervisor ends the process instead. */
#define TRIPWIRE(name)                                                                             \
    void name(void);                                                                               \
    void name(void)                                                                                \
    {                                                                                              \
        g_critical("fake host: reached " #name);                                                   \
        _exit(EXIT_FAILURE);                                                                       \
    }

TRIPWIRE(RpcChannel_Start)
TRIPWIRE(RpcChannel_SendOneRaw)
TRIPWIRE(RpcOut_SendOneRaw)
TRIPWIRE(Socket_ConnectVMCI)
TRIPWIRE(Backdoor)
TRIPWIRE(Backdoor_InOut)
TRIPWIRE(Backdoor_Vmcall)
TRIPWIRE(Backdoor_Vmmcall)
TRIPWIRE(Backdoor_HbIn)
TRIPWIRE(Backdoor_HbOut)
