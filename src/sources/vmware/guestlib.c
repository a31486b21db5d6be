/* All of this runs in the child: the library can block for ever, corrupt the heap and abort. */
#include "sources/vmware/guestlib.h"

#include "sources/vmware/x86.h"
#include "util/files.h"

#include <dlfcn.h>

/* Those of the library's results that mean something to us. */
enum {
    RESULT_SUCCESS = 0,
    RESULT_NOT_IN_VM = 2,
    RESULT_NOT_ENABLED = 3,
    RESULT_NOT_AVAILABLE = 4,
    RESULT_UNSUPPORTED = 10,
};

#define MEGAHERTZ UINT64_C(1000000)
#define MEBIBYTE (UINT64_C(1) << 20)
#define UNLIMITED UINT32_MAX

/* Where two rows give one statistic, the first that succeeds counts. */
static const struct getter {
    enum statistic statistic;
    const char *name;
    unsigned bits;
    uint64_t unit;
} getters[] = {
    { STAT_ELAPSED, "GetElapsedMs", 64, MILLISECOND },
    { STAT_CPU_USED, "GetCpuUsedMs", 64, MILLISECOND },
    { STAT_CPU_STOLEN, "GetCpuStolenMs", 64, MILLISECOND },
    { STAT_CPU_LIMIT, "GetCpuLimitMHz", 32, MEGAHERTZ },
    { STAT_CPU_RESERVATION, "GetCpuReservationMHz", 32, MEGAHERTZ },
    { STAT_CPU_SHARES, "GetCpuShares", 32, 1 },
    { STAT_MEM_LIMIT, "GetMemLimitMB", 32, MEBIBYTE },
    { STAT_MEM_RESERVATION, "GetMemReservationMB", 32, MEBIBYTE },
    { STAT_MEM_SHARES, "GetMemShares64", 64, 1 },
    { STAT_MEM_SHARES, "GetMemShares", 32, 1 },
    { STAT_MEM_ACTIVE, "GetMemActiveMB", 32, MEBIBYTE },
    { STAT_MEM_MAPPED, "GetMemMappedMB", 32, MEBIBYTE },
    { STAT_MEM_USED, "GetMemUsedMB", 32, MEBIBYTE },
    { STAT_MEM_OVERHEAD, "GetMemOverheadMB", 32, MEBIBYTE },
    { STAT_MEM_TARGET_SIZE, "GetMemTargetSizeMB", 64, MEBIBYTE },
    { STAT_MEM_SHARED, "GetMemSharedMB", 32, MEBIBYTE },
    { STAT_MEM_SHARED_SAVED, "GetMemSharedSavedMB", 32, MEBIBYTE },
    { STAT_MEM_BALLOONED, "GetMemBalloonedMB", 32, MEBIBYTE },
    { STAT_MEM_BALLOON_TARGET, "GetMemBalloonTargetMB", 32, MEBIBYTE },
    { STAT_MEM_BALLOON_MAX, "GetMemBalloonMaxMB", 32, MEBIBYTE },
    { STAT_MEM_SWAPPED, "GetMemSwappedMB", 32, MEBIBYTE },
    { STAT_MEM_SWAP_TARGET, "GetMemSwapTargetMB", 32, MEBIBYTE },
    { STAT_MEM_LL_SWAPPED, "GetMemLLSwappedMB", 32, MEBIBYTE },
    { STAT_MEM_ZIPPED, "GetMemZippedMB", 32, MEBIBYTE },
    { STAT_MEM_ZIP_SAVED, "GetMemZipSavedMB", 32, MEBIBYTE },
    { STAT_HOST_CPU_SPEED, "GetHostProcessorSpeed", 32, MEGAHERTZ },
    { STAT_HOST_CPU_CORES, "GetHostNumCpuCores", 32, 1 },
    { STAT_HOST_CPU_USED, "GetHostCpuUsedMs", 64, MILLISECOND },
    { STAT_HOST_MEM_PHYSICAL, "GetHostMemPhysMB", 64, MEBIBYTE },
    { STAT_HOST_MEM_FREE, "GetHostMemPhysFreeMB", 64, MEBIBYTE },
    { STAT_HOST_MEM_USED, "GetHostMemUsedMB", 64, MEBIBYTE },
    { STAT_HOST_MEM_SHARED, "GetHostMemSharedMB", 64, MEBIBYTE },
    { STAT_HOST_MEM_SWAPPED, "GetHostMemSwappedMB", 64, MEBIBYTE },
    { STAT_HOST_MEM_MAPPED, "GetHostMemMappedMB", 64, MEBIBYTE },
    { STAT_HOST_MEM_UNMAPPED, "GetHostMemUnmappedMB", 64, MEBIBYTE },
};

struct library {
    int (*open)(void **handle);
    int (*close)(void *handle);
    int (*update)(void *handle);
    int (*session)(void *handle, uint64_t *id);
    /* The rest may be NULL. */
    const char *(*error_text)(int result);
    int (*pool)(void *handle, size_t *size, char *path);
    int (*get[G_N_ELEMENTS(getters)])(void *handle, void *value);
};

static void *find(void *module, const char *name)
{
    g_autofree char *symbol = g_strconcat("VMGuestLib_", name, NULL);

    return dlsym(module, symbol);
}

static bool looks_like_vmware(void)
{
    g_autofree char *vendor = file_text("/sys/class/dmi/id/sys_vendor");

    return x86_hypervisor() == HYPERVISOR_VMWARE || g_str_has_prefix(vendor ?: "", "VMware");
}

static void *open_module(struct outcome *outcome)
{
    /* Never global: it exports stubs named like GLib's mutex functions. */
    const int mode = RTLD_NOW | RTLD_LOCAL;
    void *module = dlopen("libguestlib.so.0", mode);
    g_autofree char *cause = module ? NULL : g_strdup(dlerror());

    module = module ?: dlopen("libvmGuestLib.so", mode);
    if (!module && looks_like_vmware())
        outcome_set(outcome, SOURCE_FAILING,
                    "GuestLib is not installed: install the package open-vm-tools (%s)", cause);
    else if (!module)
        outcome_set(outcome, SOURCE_ABSENT, NOT_VMWARE);
    return module;
}

static bool load(struct library *library, struct outcome *outcome)
{
    void *module = open_module(outcome);

    if (!module)
        return false;
    *library = (struct library){
        .open = find(module, "OpenHandle"),
        .close = find(module, "CloseHandle"),
        .update = find(module, "UpdateInfo"),
        .session = find(module, "GetSessionId"),
        .error_text = find(module, "GetErrorText"),
        .pool = find(module, "GetResourcePoolPath"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(getters); i++)
        library->get[i] = find(module, getters[i].name);
    if (library->open && library->close && library->update && library->session)
        return true;
    outcome_set(outcome, SOURCE_FAILING,
                "GuestLib lacks its basic functions: reinstall the package open-vm-tools");
    return false;
}

static int read_statistic(const struct library *library, size_t row, void *handle,
                          struct guestlib_sample *sample)
{
    const struct getter *getter = &getters[row];
    uint32_t narrow = 0;
    uint64_t wide = 0;

    if (!library->get[row])
        return RESULT_UNSUPPORTED;

    const int result = library->get[row](handle, getter->bits == 64 ? (void *)&wide : &narrow);
    if (result == RESULT_SUCCESS && !sample->offered[getter->statistic]) {
        sample->values[getter->statistic] = (getter->bits == 64 ? wide : narrow) * getter->unit;
        sample->offered[getter->statistic] = true;
    }
    return result;
}

static void split_limit(struct guestlib_sample *sample, enum statistic limit,
                        enum statistic limited, uint64_t unit)
{
    sample->offered[limited] = sample->offered[limit];
    sample->values[limited] = sample->values[limit] != UNLIMITED * unit;
    sample->offered[limit] = sample->offered[limit] && sample->values[limited];
}

static const char *describe_offer(int host_result)
{
    if (host_result == RESULT_SUCCESS)
        return "guest and host statistics";
    if (host_result == RESULT_NOT_AVAILABLE)
        return "guest statistics; the host's are hidden: set tools.guestlib.enableHostInfo = TRUE "
               "for this VM";
    return "some guest statistics; the host or the library is too old for the rest";
}

static void read_all(const struct library *library, void *handle, struct guestlib_sample *sample)
{
    size_t size = sizeof(sample->pool);

    for (size_t row = 0; row < G_N_ELEMENTS(getters); row++) {
        const int result = read_statistic(library, row, handle, sample);

        /* One setting hides this and the other figures about the host. */
        if (getters[row].statistic == STAT_HOST_CPU_CORES)
            outcome_set(&sample->outcome, SOURCE_WORKING, "%s", describe_offer(result));
    }
    split_limit(sample, STAT_CPU_LIMIT, STAT_CPU_LIMITED, MEGAHERTZ);
    split_limit(sample, STAT_MEM_LIMIT, STAT_MEM_LIMITED, MEBIBYTE);
    if (!library->pool || library->pool(handle, &size, sample->pool) != RESULT_SUCCESS)
        *sample->pool = '\0';
}

static void explain(const struct library *library, int result, struct outcome *outcome)
{
    if (result == RESULT_NOT_IN_VM)
        outcome_set(outcome, SOURCE_ABSENT, NOT_VMWARE);
    else if (result == RESULT_NOT_ENABLED)
        outcome_set(outcome, SOURCE_OFF,
                    "the host refuses, or cannot be reached: GuestLib needs ESXi, and "
                    "isolation.tools.guestlibGetInfo.disable = FALSE for this VM");
    else
        outcome_set(outcome, SOURCE_FAILING, "GuestLib got no usable reply from the host (%s)",
                    library->error_text ? library->error_text(result) : "no cause given");
}

/*
 * Each sample has a new handle. A reused one overflows the heap when the pool's path grows, and
 * stays with the old protocol after one lost request.
 */
static void take_sample(void *answer)
{
    static struct library library;
    static bool loaded;
    struct guestlib_sample *sample = answer;
    void *handle = NULL;

    loaded = loaded || load(&library, &sample->outcome);
    if (!loaded)
        return;

    int result = library.open(&handle);
    sample->handle_opened = result == RESULT_SUCCESS;
    result = result ?: library.update(handle);
    /* An update reports success for a truncated reply; only the session id gives that away. */
    result = result ?: library.session(handle, &sample->session);
    if (result == RESULT_SUCCESS)
        read_all(&library, handle, sample);
    else
        explain(&library, result, &sample->outcome);
    if (sample->handle_opened)
        library.close(handle);
}

const struct job guestlib_job = {
    .process = "hwperf-vmware",
    .subject = "GuestLib",
    .answer_size = sizeof(struct guestlib_sample),
    .answer = take_sample,
};
