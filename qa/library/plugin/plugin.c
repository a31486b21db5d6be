/* A plugin whose constructor, which holds the dynamic linker's lock, races a thread of its own. */
#include <hwperf.h>
#include <pthread.h>
#include <unistd.h>

static pthread_t thread;

static void *use_region(void *name)
{
    hwperf_region_begin(name);
    hwperf_region_end(name);
    return NULL;
}

__attribute__((constructor)) static void on_load(void)
{
    static char names[][16] = { "thread", "constructor" };

    pthread_create(&thread, NULL, use_region, names[0]);
    /* A head start for the thread. Either order must work. */
    usleep(200000);
    use_region(names[1]);
}

void finish(void);

void finish(void)
{
    pthread_join(thread, NULL);
}
