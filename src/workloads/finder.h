/*
 * Finds workloads' readable names in the files of Docker, Podman, kubelet, containerd and libvirt.
 * Only names leave it. Without root it finds those that are in public files. It reads the disk, so
 * the serving thread must not call it.
 */
#pragma once

#include "workloads/workload.h"

struct name_finder;

/*
 * A finder reads each runtime's list at most once, when it first needs it. So make one for each
 * round of lookups, however many those are, and free it afterwards.
 *
 * `root` is "/", or a folder that stands for it. Rootless containers' names are in their owners'
 * homes, and private: without `reads_homes`, which is the administrator's to give, none is read.
 */
struct name_finder *name_finder_new(const char *root, bool reads_homes);
void name_finder_free(struct name_finder *finder);

/*
 * Fills all of `names`, for workload_take_names. False if some are missing that may yet be written:
 * ask a later finder again, ever more rarely.
 */
bool name_finder_find(struct name_finder *finder, const struct workload *workload,
                      struct workload_names *names);
