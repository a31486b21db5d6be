/* Runtimes' files, made up after their source code, and what a hostile user can put in a home. */
#include "machine.h"
#include "test.h"
#include "util/child.h"
#include "util/files.h"
#include "workloads/finder.h"

#include <stdio.h>
#include <unistd.h>

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "12345678-9abc-def0-1234-56789abcdef0"
#define POD "/kubepods.slice/kubepods-pod12345678_9abc_def0_1234_56789abcdef0.slice"
#define DOCKER "/system.slice/docker-" ID ".scope"
#define PODMAN "/machine.slice/libpod-" ID ".scope"
#define DOCKER_FILE "containers/" ID "/config.v2.json"
#define DOCKER_TEXT "{\"Config\":{\"Env\":[\"KEY=secret\"],\"Name\":\"no\"},\"Name\":\"/web\"}"
#define PODMAN_TEXT "[{\"id\":\"other\",\"names\":[]},{\"id\":\"" ID "\",\"names\":[\"web\"]}]"
#define TASK_FILE "run/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json"
#define HOME_FOLDER "home/ann/.local/share/containers/storage/overlay-containers"
#define HOME_FILE HOME_FOLDER "/containers.json"

static int make_root(void **state)
{
    struct machine *machine = g_new(struct machine, 1);

    machine->root = g_dir_make_tmp("hwperf-names.XXXXXX", NULL);
    *state = machine;
    return chdir(machine->root);
}

static int remove_root(void **state)
{
    machine_remove(*state);
    g_free(*state);
    return chdir("/");
}

static void put(void **state, const char *path, const char *text)
{
    machine_put(*state, path, text, -1);
}

/* `expected` is the names that are found, each followed by a space, and "..." if more may come. */
static void assert_found(const char *path, bool reads_homes, const char *expected)
{
    struct name_finder *finder = name_finder_new(".", reads_homes);
    g_autoptr(workload_t) workload = workload_new(path);
    g_autoptr(GString) found = g_string_new(NULL);
    struct workload_names names;
    const bool is_whole = name_finder_find(finder, workload, &names);

    name_finder_free(finder);
    for (unsigned label = 0; label < WORKLOAD_LABEL_COUNT; label++)
        if (*names.text[label])
            g_string_append_printf(found, "%s ", names.text[label]);
    g_string_append(found, is_whole ? "" : "...");
    assert_string_equal(found->str, expected);
}

TEST(dockers_file_may_come_late_or_half_written)
{
    assert_found("/system.slice/cron.service", false, "");
    assert_found(DOCKER, false, "...");
    put(state, "var/lib/docker/" DOCKER_FILE, "{\"Name\":\"/we");
    assert_found(DOCKER, false, "...");
    put(state, "var/lib/docker/" DOCKER_FILE, DOCKER_TEXT);
    assert_found(DOCKER, false, "web ");
}

TEST(the_administrator_may_move_a_runtimes_files)
{
    put(state, "data/docker/" DOCKER_FILE, DOCKER_TEXT);
    assert_int_equal(symlink("/data", "link"), 0);
    put(state, "etc/docker/daemon.json", "{\"data-root\": \"/link/docker\"}");
    assert_found(DOCKER, false, "web ");
    assert_int_equal(unlink("link"), 0);

    put(state, "data/pods/overlay-containers/volatile-containers.json", PODMAN_TEXT);
    assert_found(PODMAN, false, "...");
    put(state, "etc/containers/storage.conf",
        "[storage]\n# graphroot = \"/old\"\ngraphroot = \"/data/pods\"\n");
    assert_found(PODMAN, false, "web ");
}

TEST(kubelets_logs_name_pods_and_containers)
{
    put(state, "var/log/pods/shop_cart-7d9f_" UID "/app/0.log", "");
    assert_found(POD, false, "cart-7d9f shop ");
    assert_found(POD "/crio-" ID ".scope", false, "cart-7d9f shop ...");
    put(state, "var/log/containers/cart-7d9f_shop_side-car-" ID ".log", "");
    assert_found(POD "/crio-" ID ".scope", false, "side-car cart-7d9f shop ");
}

TEST(containerds_annotations_name_what_has_no_log)
{
    put(state, TASK_FILE,
        "{\"rlimit\":18446744073709551615,\"annotations\":{"
        "\"io.kubernetes.cri.container-type\":\"sandbox\","
        "\"io.kubernetes.cri.sandbox-name\":\"cart\","
        "\"io.kubernetes.cri.sandbox-namespace\":\"shop\"}}");
    assert_found(POD "/cri-containerd-" ID ".scope", false, "POD cart shop ");
    put(state, TASK_FILE, "{\"annotations\":{\"nerdctl/name\":\"web\"}}");
    assert_found("/default/" ID, false, "web ");
}

TEST(libvirts_file_has_the_whole_name)
{
    put(state, "run/libvirt/qemu/other.xml", "<domstatus>\n  <domain type='kvm' id='17'>\n");
    put(state, "run/libvirt/qemu/my_db 1.xml", "<domstatus>\n  <domain type='kvm' id='7'>\n");
    assert_found("/machine.slice/machine-qemu\\x2d7\\x2dmydb1.scope", false, "my_db 1 ");
}

/* Gives `uid` a home, and returns the path of a container of theirs. */
static char *add_user(void **state, uid_t uid)
{
    g_autofree char *passwd = g_strdup_printf("ann:x:%u:1::/home/ann:/bin/sh\n", uid);

    put(state, "etc/passwd", passwd);
    return g_strdup_printf("/user.slice/user-%u.slice/user@%u.service/libpod-" ID ".scope", uid,
                           uid);
}

static uid_t own_user(void)
{
    return getuid() ?: NOBODY;
}

static void put_own(void **state, const char *path, const char *text)
{
    put(state, path, text);
    assert_int_equal(chown(path, own_user(), (gid_t)-1), 0);
}

TEST(a_home_is_read_only_with_leave)
{
    g_autofree char *path = add_user(state, own_user());

    put_own(state, HOME_FILE, PODMAN_TEXT);
    assert_found(path, false, "");
    assert_found(path, true, "web ");
    assert_found(PODMAN, true, "...");
    assert_int_equal(unlink(HOME_FILE), 0);
    put_own(state, "home/ann/.local/share/docker/" DOCKER_FILE, DOCKER_TEXT);
    assert_found(path, true, "web ");
}

TEST(a_user_gets_no_name_from_anothers_file)
{
    g_autofree char *path = add_user(state, own_user() - 1);

    put(state, "var/lib/containers/storage/overlay-containers/containers.json", PODMAN_TEXT);
    put_own(state, HOME_FILE, PODMAN_TEXT);
    assert_found(PODMAN, true, "web ");
    assert_found(path, true, "...");
}

TEST(links_fifos_and_huge_files_in_a_home_are_passed_over)
{
    g_autofree char *path = add_user(state, own_user());
    g_autofree char *huge = g_strdup_printf("%s%*s", PODMAN_TEXT, 1 << 20, "");

    put_own(state, HOME_FILE, huge);
    assert_found(path, true, "...");

    assert_int_equal(unlink(HOME_FILE), 0);
    assert_int_equal(mkfifo(HOME_FILE, 0644), 0);
    assert_found(path, true, "...");

    assert_int_equal(unlink(HOME_FILE), 0);
    put_own(state, HOME_FOLDER "/real", PODMAN_TEXT);
    assert_int_equal(symlink("real", HOME_FILE), 0);
    assert_found(path, true, "...");

    assert_int_equal(rename(HOME_FOLDER "/real", HOME_FILE), 0);
    assert_found(path, true, "web ");
    assert_int_equal(rename("home/ann/.local", "home/ann/real"), 0);
    assert_int_equal(symlink("real", "home/ann/.local"), 0);
    assert_found(path, true, "...");
}

TEST(one_reading_of_a_list_serves_thousands_and_leaves_nothing_open)
{
    enum { COUNT = 5000 };
    const char *file = "var/lib/containers/storage/overlay-containers/containers.json";
    g_autoptr(GPtrArray) before = directory_names("/proc/self/fd");
    g_autoptr(GString) list = g_string_new("[{}");
    struct name_finder *finder = name_finder_new(".", false);

    for (unsigned i = 0; i < COUNT; i++)
        g_string_append_printf(list, ",{\"id\":\"%064x\",\"names\":[\"%u\"]}", i, i);
    put(state, file, g_string_append_c(list, ']')->str);
    put(state, TASK_FILE, "{}");
    put(state, "var/lib/docker/" DOCKER_FILE, "{}");
    for (unsigned i = 0; i < COUNT; i++) {
        g_autofree char *path = g_strdup_printf("/machine.slice/libpod-%064x.scope", i);
        g_autoptr(workload_t) workload = workload_new(path);
        struct workload_names names;

        assert_true(name_finder_find(finder, workload, &names));
        assert_int_equal(g_ascii_strtoull(names.text[LABEL_CONTAINER], NULL, 10), i);
        unlink(file);
    }
    name_finder_free(finder);

    g_autoptr(GPtrArray) after = directory_names("/proc/self/fd");
    assert_int_equal(after->len, before->len);
}

#define IN_ROOT(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_ROOT(dockers_file_may_come_late_or_half_written),
        IN_ROOT(the_administrator_may_move_a_runtimes_files),
        IN_ROOT(kubelets_logs_name_pods_and_containers),
        IN_ROOT(containerds_annotations_name_what_has_no_log),
        IN_ROOT(libvirts_file_has_the_whole_name),
        IN_ROOT(a_home_is_read_only_with_leave),
        IN_ROOT(a_user_gets_no_name_from_anothers_file),
        IN_ROOT(links_fifos_and_huge_files_in_a_home_are_passed_over),
        IN_ROOT(one_reading_of_a_list_serves_thousands_and_leaves_nothing_open),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
