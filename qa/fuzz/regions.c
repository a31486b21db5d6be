/*
 * The reader of an application's shared memory. The input is a script of four-byte steps, each of
 * which changes the memory or lets the agent act.
 */
#include "fuzz.h"

#include "sources/regions/reader.h"
#include "util/clock.h"
#include "util/each.h"

#include <sys/mman.h>

#define INSTANCE_LIMIT 12
#define WINDOW 2048 /* of each part of the memory, which the script can reach */

enum step {
    HEADER_BYTE,
    COUNT_BYTE,
    NAME_BYTE,
    ROW_BYTE,
    ROW_REGION,
    UPDATE,
    RECONNECT,
    STEP_COUNT
};

static void check_instances(const struct domains *domains, unsigned id, unsigned slashes)
{
    const pmdaIndom *domain = &domains->table[id];

    for (int i = 0; i < domain->it_numinst; i++) {
        const char *name = domain->it_set[i].i_name;
        unsigned found = 0;

        g_assert_true(g_utf8_validate(name, -1, NULL) && !strpbrk(name, " ,\n\x1b"));
        for (const char *at = name; *at; at++)
            found += *at == '/';
        g_assert_true(found == slashes && g_str_has_prefix(name, "root/"));
        for (int other = 0; other < i; other++)
            g_assert_true(strcmp(name, domain->it_set[other].i_name) != 0);
    }
}

static void check(struct domains *domains)
{
    const pmdaIndom *regions = &domains->table[DOMAIN_REGION];

    g_assert_true(regions->it_numinst + domains->table[DOMAIN_REGION_EVENT].it_numinst <=
                  INSTANCE_LIMIT);
    check_instances(domains, DOMAIN_REGION, 2);
    check_instances(domains, DOMAIN_REGION_EVENT, 3);
    for (int i = 0; i < regions->it_numinst; i++) {
        const struct region_total *region =
            domain_subject(domains, DOMAIN_REGION, (unsigned)regions->it_set[i].i_inst);

        g_assert_true(region->holders == 0 && region->unread == 0);
        for (unsigned preset = 0; preset < NOT_A_PRESET; preset++)
            g_assert_true(!region->presets[preset] || !region->presets[preset]->lacking);
        for_each_pointer(const struct event_total, event, region->others)
            g_assert_true(!event->lacking);
    }
}

static struct layout *fresh_memory(void)
{
    static struct layout *memory;

    memory = memory
                 ?: mmap(NULL, sizeof(*memory), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                         -1, 0);
    memory->header = (struct layout_header){
        LAYOUT_VERSION, 2, "program", { { "cycles", 1 }, { "r1", 0.5 }, { "cs", 4 }, { "r1", 1 } }
    };
    memory->name_count = memory->row_count = 0;
    memset(memory->names, 0, WINDOW);
    memset(memory->rows, 0, WINDOW);
    /* The reader stops at an empty name. */
    for (unsigned i = 0; i < WINDOW / LAYOUT_TEXT_SIZE; i++)
        *memory->names[i] = (char)('a' + i);
    return memory;
}

static void change(struct layout *memory, enum step step, size_t place, uint8_t byte)
{
    unsigned char *const parts[] = { [HEADER_BYTE] = (void *)&memory->header,
                                     [COUNT_BYTE] = (void *)&memory->name_count,
                                     [NAME_BYTE] = (void *)memory->names,
                                     [ROW_BYTE] = memory->rows,
                                     [ROW_REGION] = memory->rows };

    if (step == ROW_REGION)
        place -= place % CACHE_LINE;
    parts[step][step == COUNT_BYTE ? place % (2 * sizeof(uint64_t)) : place] = byte;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct region_limits limits = { INSTANCE_LIMIT, INSTANCE_LIMIT, 20, 1 << 14, 1 << 14 };
    struct layout *memory = fresh_memory();
    struct domains domains;
    uint64_t now = 1;

    domains_init(&domains);

    struct totals *totals = totals_new(&domains, NULL, limits);
    struct account *account = account_open(totals, 0, "root", now);
    struct reader *reader = reader_new(memory, account, NULL);
    for (; size >= 4; data += 4, size -= 4) {
        const enum step step = data[0] % STEP_COUNT;

        if (step < UPDATE) {
            change(memory, step, (size_t)(data[1] << 8 | data[2]) % WINDOW, data[3]);
            continue;
        }
        now += 20 * SECOND * data[3];
        if (reader)
            reader_update(reader, now);
        if (step == RECONNECT) {
            g_clear_pointer(&reader, reader_free);
            reader = reader_new(memory, account, NULL);
        }
    }
    g_clear_pointer(&reader, reader_free);
    check(&domains);
    totals_free(totals);
    domains_clear(&domains);
    return 0;
}
