/* Which clients get a profile, and what is in it. */
#include "profiles/codec.h"
#include "sources/sampling/feed.h"
#include "util/clock.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define FAVOURED 100 /* clients from this number on */
#define LAST (FEED_SUBSCRIBER_LIMIT - 1)

static struct feed *feed;

static void hear_samples(unsigned stacks)
{
    for (unsigned i = 0; i < stacks; i++) {
        g_autofree char *function = g_strdup_printf("app:f%u", i);

        feed_hear(feed, &(struct update){ .kind = UPDATE_TALLY,
                                          .tally = { 1, 1, 1 },
                                          .texts = { "app", function, "", "" } });
    }
}

/* Fetches, and gives the number of samples. */
static uint64_t take(int client, uint64_t seconds)
{
    const GString *value = feed_take(
        feed, (struct feed_request){ client, client >= FAVOURED, seconds * SECOND, true });
    g_autoptr(profile_t) profile = profile_new();
    struct profile_window window = { 0, INFINITY, .event = "cycles" };

    assert_true(!value || profile_decode(value->str, value->len, &window, profile, NULL));
    return window.samples;
}

static int fill_feed(void **state)
{
    (void)state;
    feed = feed_new();
    feed_hear(feed, &(struct update){ .kind = UPDATE_STARTED, .texts[TEXT_EVENT] = "cycles" });
    for (int client = 0; client <= LAST; client++)
        take(client, 0);
    return 0;
}

static int free_feed(void **state)
{
    (void)state;
    feed_free(feed);
    return 0;
}

static void only_a_favoured_newcomer_displaces_a_client_that_fetches(void **state)
{
    (void)state;
    hear_samples(3);
    take(LAST + 1, 1);
    assert_int_equal(take(LAST, 2), 3);
    take(FAVOURED, 3);
    hear_samples(5);
    assert_int_equal(take(LAST, 4), 0);
    assert_int_equal(take(0, 4), 8);
    for (int client = LAST + 1; client < FAVOURED; client++)
        take(client, 3600);
    assert_int_equal(take(FAVOURED, 3600), 5);
}

static void a_client_that_stopped_fetching_gives_way_but_a_slow_one_does_not(void **state)
{
    (void)state;
    take(0, 600);
    take(LAST + 1, 1100);
    hear_samples(3);
    assert_int_equal(take(LAST + 1, 1200), 3);
    assert_int_equal(take(0, 1200), 3);
    assert_int_equal(take(1, 1200), 0);
}

static void full_chunks_are_encoded_one_at_a_time_or_by_their_fetch(void **state)
{
    const unsigned over_a_chunk = 33000;

    (void)state;
    for (int client = 3; client <= LAST; client++)
        feed_forget(feed, client);
    hear_samples(over_a_chunk);
    assert_int_equal(take(0, 1), over_a_chunk);
    for (int client = 1; client < 3; client++) {
        assert_true(feed_has_work(feed));
        feed_work(feed);
    }
    assert_false(feed_has_work(feed));
    assert_int_equal(take(1, 1), over_a_chunk);
}

static void discarding_leaves_nothing_to_fetch(void **state)
{
    (void)state;
    hear_samples(3);
    for (unsigned i = 0; i < 2; i++) {
        feed_hear(feed, &(struct update){ .kind = UPDATE_GAP });
        hear_samples(3);
    }
    feed_work(feed);
    feed_discard(feed);
    hear_samples(1);
    assert_int_equal(take(0, 1), 1);
}

int main(void)
{
#define FEED_TEST(test) cmocka_unit_test_setup_teardown(test, fill_feed, free_feed)
    const struct CMUnitTest tests[] = {
        FEED_TEST(only_a_favoured_newcomer_displaces_a_client_that_fetches),
        FEED_TEST(a_client_that_stopped_fetching_gives_way_but_a_slow_one_does_not),
        FEED_TEST(full_chunks_are_encoded_one_at_a_time_or_by_their_fetch),
        FEED_TEST(discarding_leaves_nothing_to_fetch),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
