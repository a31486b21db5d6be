/* loader PLUGIN: an application that knows nothing of libhwperf. */
#include <dlfcn.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    void *plugin = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;

    if (!plugin)
        return EXIT_FAILURE;
    ((void (*)(void))dlsym(plugin, "finish"))();
    return dlclose(plugin);
}
