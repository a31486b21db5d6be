#include "plan/config.h"
#include "fuzz.h"
#include "sources/events/planning.h"
#include "sources/list.h"
#include "sources/numbers.h"
#include "util/each.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) text = g_string_new_len((const char *)data, (gssize)size);
    struct config *config = config_parse(source_part_types(), "f", text);
    const GArray *named = *(GArray **)config->settings[SOURCE_COUNTERS];

    for_each_pointer(const char, problem, config->problems)
        g_assert_true(g_utf8_validate(problem, -1, NULL));
    for_each_item(const struct configured_event, event, named)
        g_assert_true(identifiers_check_name(event->name, NULL) && *event->spec);
    g_assert_true(!config->broken || config->problems->len);
    config_free(config);
    return 0;
}
