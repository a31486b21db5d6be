/* The paths are those that each runtime's documentation gives. */
#include "test.h"
#include "workloads/workload.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "12345678-9abc-def0-1234-56789abcdef0"
#define POD_SLICE "kubepods-burstable-pod12345678_9abc_def0_1234_56789abcdef0.slice"
#define POD "/kubepods.slice/kubepods-burstable.slice/" POD_SLICE
#define MANAGER "/user.slice/user-1000.slice/user@1000.service"
#define VM "/machine.slice/machine-qemu\\x2d7\\x2ddb\\x2d1.scope"
#define SLURM "/system.slice/slurmstepd.scope"

static const struct {
    const char *path, *kind;
    bool is_default;
    enum workload_label label;
    const char *value;
} cases[] = {
    { "/", "root", true, LABEL_UNIT, NULL },
    { "/anything", "other", true, LABEL_UNIT, NULL },
    { "/anything/below", "other", false, LABEL_UNIT, NULL },
    { "/dev-mqueue.mount", "other", true, LABEL_UNIT, "dev-mqueue.mount" },
    { "/init.scope", "scope", true, LABEL_UNIT, "init.scope" },
    { "/system.slice", "slice", true, LABEL_UNIT, "system.slice" },
    { "/system.slice/boot.mount", "other", false, LABEL_UNIT, "boot.mount" },
    { "/system.slice/nginx.service", "service", true, LABEL_UNIT, "nginx.service" },
    { "/system.slice/udev.service/udev", "other", false, LABEL_UNIT, "udev.service" },
    { "/system.slice/system-getty.slice/getty@tty1.service", "service", true, LABEL_UNIT,
      "getty@tty1.service" },
    { "/system.slice/docker-containerd.scope", "scope", true, LABEL_CONTAINER, NULL },
    { "/user.slice/user-1000.slice", "user", true, LABEL_UNIT, "user-1000.slice" },
    { "/user.slice/user-1000.slice/session-3.scope", "scope", false, LABEL_JOB, NULL },
    { MANAGER "/app.slice/mail.service", "service", false, LABEL_UNIT, "mail.service" },
    { MANAGER "/user.slice/libpod-" ID ".scope", "container", true, LABEL_CONTAINER,
      "0123456789ab" },
    { MANAGER "/lxc.payload.web", "other", false, LABEL_CONTAINER, NULL },
    { MANAGER "/slurmstepd.scope/job_7", "other", false, LABEL_JOB, NULL },
    { MANAGER "/machine.slice/machine-db.scope", "scope", false, LABEL_MACHINE, NULL },
    { "/system.slice/docker-" ID ".scope", "container", true, LABEL_CONTAINER, "0123456789ab" },
    { "/docker/" ID, "container", true, LABEL_CONTAINER, "0123456789ab" },
    { "/docker/" ID "0", "other", false, LABEL_CONTAINER, NULL },
    { "/docker/" ID "/system.slice/cron.service", "part", false, LABEL_CONTAINER, "0123456789ab" },
    { "/libpod_parent/libpod-" ID, "container", true, LABEL_CONTAINER, "0123456789ab" },
    { "/machine.slice/libpod-" ID ".scope/container", "part", false, LABEL_POD, NULL },
    { "/machine.slice/libpod-conmon-" ID ".scope", "other", false, LABEL_CONTAINER, NULL },
    { "/machine.slice/machine-libpod_pod_" ID ".slice", "pod", true, LABEL_POD, "0123456789ab" },
    { "/system.slice/web.service/libpod-payload-" ID, "container", true, LABEL_UNIT,
      "web.service" },
    { "/lxc.payload.mail", "container", true, LABEL_CONTAINER, "mail" },
    { POD, "pod", true, LABEL_POD, NULL },
    { POD "/cri-containerd-" ID ".scope", "container", true, LABEL_CONTAINER, "0123456789ab" },
    { POD "/crio-" ID ".scope", "container", true, LABEL_CONTAINER, "0123456789ab" },
    { POD "/crio-conmon-" ID ".scope", "other", false, LABEL_CONTAINER, NULL },
    { "/kubepods/podcast", "other", false, LABEL_POD, NULL },
    { SLURM "/job_42", "job", true, LABEL_JOB, "42" },
    { SLURM "/job_42/step_0/user/task_1", "part", false, LABEL_JOB, "42" },
    { SLURM "/sEKNKTV3WPV500", "job", true, LABEL_JOB, "sEKNKTV3WPV500" },
    { SLURM "/system", "other", false, LABEL_JOB, NULL },
    { "/system.slice/node1_slurmstepd.scope/job_7", "job", true, LABEL_JOB, "7" },
    { "/batch/job_42", "other", false, LABEL_JOB, NULL },
    { VM, "vm", true, LABEL_MACHINE, "db-1" },
    { VM "/libvirt/vcpu0", "part", false, LABEL_MACHINE, "db-1" },
    { "/machine/qemu-7-db.libvirt-qemu", "vm", true, LABEL_MACHINE, "db" },
    { "/qemu.slice/100.scope", "vm", true, LABEL_MACHINE, "100" },
    { "/machine.slice/systemd-nspawn@build.service", "container", true, LABEL_MACHINE, "build" },
};

TEST(paths_give_kinds_and_labels)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(workload_t) workload = workload_new(cases[i].path);
        const char *kind = workload_kind_name(workload->kind);
        const char *value = workload->labels[cases[i].label];

        if (!g_str_equal(kind, cases[i].kind) || workload->is_default != cases[i].is_default ||
            g_strcmp0(value, cases[i].value) != 0)
            fail_msg("%s: %s, %d, %s", cases[i].path, kind, workload->is_default, value ?: "none");
    }
}

TEST(a_container_knows_its_pod_under_every_cgroup_driver)
{
    static const char *const paths[] = {
        POD "/cri-containerd-" ID ".scope",
        "/kubepods/burstable/pod" UID "/" ID,
        "/system.slice/containerd.service/" POD_SLICE ":cri-containerd:" ID,
    };

    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autoptr(workload_t) workload = workload_new(paths[i]);

        assert_int_equal(workload->kind, WORKLOAD_CONTAINER);
        assert_string_equal(workload->container_id, ID);
        assert_string_equal(workload->pod_uid, UID);
    }
}

static void assert_named(const char *path, const char *name)
{
    g_autoptr(workload_t) workload = workload_new(path);

    assert_string_equal(workload->name, name);
}

TEST(names_are_paths_that_hold_no_space_or_control)
{
    assert_named("", "/");
    assert_named("//a//b/", "/a/b");
    assert_named(VM, "/machine.slice/machine-qemu-7-db-1.scope");
    assert_named("/a b\\x20c\033[0m", "/a%20b%20c%1B[0m");
    assert_named("/a\\x2fb", "/a%2Fb");
    assert_named("/caf\\xc3\\xa9\xff%", "/café%FF%25");
    assert_named("/a\\x00b\\x4", "/a\\x00b\\x4");
}

TEST(a_user_cannot_pose_as_another)
{
    g_autoptr(workload_t) workload =
        workload_new(MANAGER "/user.slice/user-0.slice/docker-" ID ".scope");

    assert_int_equal(workload->owner, 1000);
}

TEST(names_from_a_helper_may_be_any_bytes)
{
    g_autoptr(workload_t) workload = workload_new("/system.slice/docker-" ID ".scope");
    struct workload_names names = { 0 };

    assert_false(workload_take_names(workload, &names));
    strcpy(names.text[LABEL_CONTAINER], "a\n\033b");
    memset(names.text[LABEL_MACHINE], 'x', WORKLOAD_NAME_SIZE);
    assert_true(workload_take_names(workload, &names));
    assert_false(workload_take_names(workload, &names));
    assert_string_equal(workload->labels[LABEL_CONTAINER], "a??b");
    assert_int_equal(strlen(workload->labels[LABEL_MACHINE]), WORKLOAD_NAME_SIZE - 1);
    assert_string_equal(workload->labels[LABEL_UNIT], "docker-" ID ".scope");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_give_kinds_and_labels),
        cmocka_unit_test(a_container_knows_its_pod_under_every_cgroup_driver),
        cmocka_unit_test(names_are_paths_that_hold_no_space_or_control),
        cmocka_unit_test(a_user_cannot_pose_as_another),
        cmocka_unit_test(names_from_a_helper_may_be_any_bytes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
