/* The opener's care of helpers. Started as one, this program ignores its channel and never ends. */
#include "agent/helpers.h"

#include "test.h"

#include <signal.h>
#include <unistd.h>

#define PATIENCE_SECONDS 120

TEST(a_helper_that_outlasts_its_channel_is_killed)
{
    struct plan *plan = plan_placeholder();
    struct helpers helpers = { 0 };
    const int socket = helpers_start(&helpers, "test_helpers", plan, NULL);
    const pid_t pid = helpers.started[0].pid;

    assert_true(socket >= 0);
    close(socket);
    alarm(PATIENCE_SECONDS);
    helpers_tend(&helpers, -1);
    assert_int_equal(kill(pid, 0), -1);
    plan_free(plan);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_helper_that_outlasts_its_channel_is_killed),
    };

    if (argc == 2 && g_str_equal(argv[1], HWPERF_VERSION))
        return pause();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
