/* The first line is a cgroup's path, and the rest is what every runtime's file holds. */
#include "../unit/machine.h"
#include "fuzz.h"
#include "workloads/finder.h"

#include <string.h>

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static const char *const files[] = {
    "etc/containers/storage.conf",
    "run/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json",
    "run/libvirt/qemu/name.xml",
    "var/lib/containers/storage/overlay-containers/containers.json",
    "var/lib/docker/containers/" ID "/config.v2.json",
};

static struct machine machine;

static void remove_machine(void)
{
    machine_remove(&machine);
}

static void assert_printable(const char *text)
{
    g_assert_true(*text && g_utf8_validate(text, -1, NULL));
    for (; *text; text = g_utf8_next_char(text))
        g_assert_true(g_unichar_isprint(g_utf8_get_char(text)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = memchr(data, '\n', size);
    g_autofree char *path = g_strndup((const char *)data, end ? (size_t)(end - data) : size);
    g_autoptr(workload_t) workload = workload_new(path);

    if (!machine.root) {
        machine.root = g_dir_make_tmp("hwperf-fuzz.XXXXXX", NULL);
        atexit(remove_machine);
    }
    if (end && workload_has_files(workload)) {
        struct name_finder *finder = name_finder_new(machine.root, false);
        struct workload_names names;

        for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
            machine_put(&machine, files[i], end + 1, data + size - end - 1);
        name_finder_find(finder, workload, &names);
        name_finder_free(finder);
        workload_take_names(workload, &names);
    }
    assert_printable(workload->name);
    g_assert_true(*workload->name == '/' && !strchr(workload->name, ' ') &&
                  !strstr(workload->name, "%%") && !strchr(workload->container_id, '/'));
    for (unsigned label = 0; label < WORKLOAD_LABEL_COUNT; label++)
        if (workload->labels[label])
            assert_printable(workload->labels[label]);
    return 0;
}
