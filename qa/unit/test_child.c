#include "util/child.h"

#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#undef fail
#include <cmocka.h>

#define PATIENCE_MS 30000

struct surroundings {
    uid_t user;
    unsigned descriptors;
    int dumpable;
    int no_new_privileges;
    bool blocks_sigterm;
};

static void describe_self(int socket, void *data)
{
    struct surroundings found = { .user = geteuid(),
                                  .dumpable = prctl(PR_GET_DUMPABLE),
                                  .no_new_privileges = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) };
    sigset_t blocked;

    (void)data;
    for (int fd = 0; fd < 1000; fd++)
        found.descriptors += fcntl(fd, F_GETFD) >= 0;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    found.blocks_sigterm = sigismember(&blocked, SIGTERM);
    if (write(socket, &found, sizeof(found)) < 0)
        _exit(1);
}

static void hang(int socket, void *data)
{
    (void)data;
    if (write(socket, "", 1) == 1)
        pause();
}

static bool hangs_up(int fd)
{
    struct pollfd end = { .fd = fd };

    return poll(&end, 1, PATIENCE_MS) == 1 && end.revents & POLLHUP;
}

static void child_keeps_nothing_of_its_parents(void **state)
{
    const int held = fcntl(STDERR_FILENO, F_DUPFD, 500);
    struct surroundings found;
    struct child child;
    sigset_t term;

    (void)state;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    sigprocmask(SIG_BLOCK, &term, NULL);
    assert_true(child_start(&child, "test", describe_self, NULL, NULL));
    sigprocmask(SIG_UNBLOCK, &term, NULL);
    assert_int_equal(read(child.socket, &found, sizeof(found)), sizeof(found));
    assert_int_not_equal(found.user, 0);
    assert_int_equal(found.descriptors, 4);
    assert_int_equal(found.dumpable, 0);
    assert_int_equal(found.no_new_privileges, 1);
    assert_false(found.blocks_sigterm);
    assert_true(hangs_up(child.socket));
    assert_int_equal(child_stop(&child), 0);
    close(held);
}

static void hung_child_is_killed(void **state)
{
    struct child child;

    (void)state;
    assert_true(child_start(&child, "test", hang, NULL, NULL));
    child_kill(&child);
    assert_true(hangs_up(child.socket));
    assert_int_equal(WTERMSIG(child_stop(&child)), SIGKILL);
    assert_int_equal(child.pid, 0);
    assert_int_equal(child_stop(&child), 0);
}

static void child_dies_with_its_parent(void **state)
{
    int ends[2];

    (void)state;
    assert_int_equal(pipe(ends), 0);

    const pid_t parent = fork();
    if (parent == 0) {
        struct child child;
        char ready;

        /* Standard error is the one descriptor through which we can see the child end. */
        dup2(ends[1], STDERR_FILENO);
        _exit(!child_start(&child, "test", hang, NULL, NULL) || read(child.socket, &ready, 1) != 1);
    }
    close(ends[1]);

    int status;
    assert_int_equal(waitpid(parent, &status, 0), parent);
    assert_int_equal(status, 0);
    assert_true(hangs_up(ends[0]));
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(child_keeps_nothing_of_its_parents),
        cmocka_unit_test(hung_child_is_killed),
        cmocka_unit_test(child_dies_with_its_parent),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
