#include "events/libpfm_calls.h"

#include <dlfcn.h>

#define LIBPFM_FILE "libpfm.so.4"

struct libpfm_calls pfm;

bool libpfm_load(GError **error)
{
    static void *library;

    if (library)
        return true;
    library = dlopen(LIBPFM_FILE, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(error, ERROR_FAILED, "cannot load libpfm4: %s", dlerror());
#define LOOK_UP(name) pfm.name = (__typeof__(pfm.name))dlsym(library, "pfm_" #name);
    LIBPFM_CALLS(LOOK_UP)
    return true;
}
