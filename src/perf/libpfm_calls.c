#include "perf/libpfm_calls.h"

#include <dlfcn.h>

#define LIBPFM_FILE "libpfm.so.4"

bool libpfm_load(struct libpfm_calls *calls, GError **error)
{
    void *library = dlopen(LIBPFM_FILE, RTLD_NOW | RTLD_LOCAL);

    if (!library)
        return fail(error, ERROR_FAILED, "cannot load libpfm4: %s", dlerror());
#define LOOK_UP(name) calls->name = (__typeof__(calls->name))dlsym(library, "pfm_" #name);
    LIBPFM_CALLS(LOOK_UP)
    return true;
}
