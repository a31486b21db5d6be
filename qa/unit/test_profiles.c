/* Profiles as archives keep them, and the names in them. */
#include "profiles/codec.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define START UINT64_C(1700000000)
#define STACKS 300
#define SECONDS 10

static char *stack_of(unsigned number)
{
    return g_strdup_printf("app%u,m:f%u,m:f%u%s", number % 3, number / 3 % 10, number / 60,
                           number / 30 % 2 ? ",m:leaf" : "");
}

/* Stack N has N samples in second N % SECONDS, and as many in the last; each weighs N * N. */
static GString *encode_known(void)
{
    g_autoptr(profile_t) profile = profile_new();
    GString *value = g_string_new(NULL);

    for (uint64_t i = 1; i < STACKS; i++) {
        g_autofree char *stack = stack_of((unsigned)i);
        struct profile_node *node = profile_stack(profile, "/a.service", stack);

        profile_node_add(node, (struct profile_tick){ START + SECONDS, i }, i * i * i);
        profile_node_add(node, (struct profile_tick){ START + i % SECONDS, i }, i * i * i);
    }
    profile_encode(
        profile, &(struct profile_span){ "cycles", START * 1000, (START + SECONDS + 1) * 1000, 7 },
        value);
    return value;
}

static void a_window_has_exactly_its_seconds(void **state)
{
    g_autoptr(GString) value = encode_known();
    g_autoptr(profile_t) profile = profile_new();
    struct profile_window window = { START + 2.0, START + 5.0 };

    (void)state;
    assert_true(profile_decode(value->str, value->len, &window, profile, NULL));
    for (uint64_t i = 1; i < STACKS; i++) {
        g_autofree char *stack = stack_of((unsigned)i);

        assert_int_equal(profile_stack(profile, "/a.service", stack)->weight,
                         i % SECONDS >= 2 && i % SECONDS < 5 ? i * i * i : 0);
    }
    assert_true(window.seconds == 3 && window.lost == 7);
    assert_string_equal(window.event, "cycles");
    g_free(window.event);
}

static void another_event_is_left_out_and_a_cut_value_is_refused(void **state)
{
    g_autoptr(GString) value = encode_known();
    g_autoptr(profile_t) profile = profile_new();
    struct profile_window window = { 0, INFINITY, .event = "faults" };

    (void)state;
    assert_true(profile_decode(value->str, value->len, &window, profile, NULL));
    assert_true(!window.samples && !profile->root.child);
    assert_string_equal(window.other_event, "cycles");
    for (size_t size = 1; size < value->len; size += 13)
        assert_false(profile_decode(value->str, size, &window, profile, NULL));
    g_free(window.other_event);
}

static void decoding_stops_once_the_whole_profile_is_too_large(void **state)
{
    g_autoptr(GString) value = encode_known();
    g_autoptr(profile_t) profile = profile_new();
    g_autoptr(GError) error = NULL;
    struct profile_window window = { 0, INFINITY, .event = "cycles" };

    (void)state;
    /* Earlier values have left room for the workload's name, and not for a command's. */
    profile->name_bytes = PROFILE_NAME_BYTES_LIMIT - sizeof("/a.service");
    assert_false(profile_decode(value->str, value->len, &window, profile, &error));
    assert_non_null(strstr(error->message, "choose a shorter time"));
    assert_int_equal(g_hash_table_size(profile->nodes), 2);
}

static void instance_names_lose_build_ids_and_outermost_calls(void **state)
{
    char stack[] = "app,a:[0x1f@00ff],b:[0x20],c:f:[0x,d:[0x3@ab]";

    (void)state;
    stripped_abbreviate(stack);
    assert_string_equal(stack, "app,a:[0x1f],b:[0x20],c:f:[0x,d:[0x3]");
    stack_shorten(stack, 33);
    assert_string_equal(stack, "app,[truncated],c:f:[0x,d:[0x3]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_has_exactly_its_seconds),
        cmocka_unit_test(another_event_is_left_out_and_a_cut_value_is_refused),
        cmocka_unit_test(decoding_stops_once_the_whole_profile_is_too_large),
        cmocka_unit_test(instance_names_lose_build_ids_and_outermost_calls),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
