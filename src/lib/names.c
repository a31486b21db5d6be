#include "lib/names.h"

#include "formats/regions.h"
#include "lib/host.h"

#include <stdlib.h>
#include <string.h>

#define BUCKET_COUNT (LAYOUT_NAME_LIMIT / 2 - 1)

static struct hwperf_region *buckets[BUCKET_COUNT];
static unsigned count;

static struct hwperf_region **bucket_of(const char *name)
{
    return &buckets[g_str_hash(name) % BUCKET_COUNT];
}

struct hwperf_region *names_find(const char *name)
{
    struct hwperf_region *region = name ? shared_load(*bucket_of(name)) : NULL;

    while (region && strcmp(region->name, name) != 0)
        region = region->next;
    return region;
}

static struct hwperf_region *add(const char *name, size_t length)
{
    struct hwperf_region *region =
        count < LAYOUT_NAME_LIMIT ? malloc(sizeof(*region) + length + 1) : NULL;

    if (!region)
        return NULL;
    /* Otherwise each page of the table would fault later, in some region's time. */
    for (size_t i = 0; !count && i < BUCKET_COUNT; i += CACHE_LINE)
        shared_store(buckets[i], NULL);
    *region = (struct hwperf_region){ .next = *bucket_of(name), .index = count++ };
    memcpy(region->name, name, length + 1);
    shared_store(*bucket_of(name), region);
    return region;
}

int names_add(const char *name, struct hwperf_region **region)
{
    const size_t length = name ? strnlen(name, LAYOUT_TEXT_SIZE) : 0;

    *region = NULL;
    if (!length || length == LAYOUT_TEXT_SIZE)
        return complain(HWPERF_INVALID, "a region's name must have 1 to 255 bytes");
    *region = names_find(name) ?: add(name, length);
    return *region ? HWPERF_OK
                   : complain(HWPERF_LIMIT, "no room for another region; the limit is " G_STRINGIFY(
                                                LAYOUT_NAME_LIMIT) " names");
}
