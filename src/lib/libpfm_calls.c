/* Takes the place of events/libpfm_calls.c, which is for programs with one thread. */
#include "events/libpfm_calls.h"

#include "lib/host.h"

#include <dlfcn.h>

struct libpfm_calls pfm;

bool libpfm_load(GError **error)
{
    struct libpfm_calls found = { 0 };

    if (pfm.initialize)
        return true;

    /* A plugin's constructor holds the dynamic linker's lock, and may be waiting for ours. */
    host_lend_lock();
    void *library = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);
#define LOOK_UP(name) found.name = (__typeof__(found.name))dlsym(library, "pfm_" #name);
    if (library) {
        LIBPFM_CALLS(LOOK_UP)
    }
    host_reclaim_lock();
    if (!library)
        return fail(error, ERROR_FAILED, "cannot load libpfm4: %s", dlerror());
    pfm = found;
    return true;
}
