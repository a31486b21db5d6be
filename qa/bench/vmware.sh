#!/bin/bash
# What a VMware fetch costs, beside vmware-toolbox-cmd and GuestLib itself, over the fake host.
# A real host's reply and a real rdpmc trap cost something else than the fake's.
set -euo pipefail
# shellcheck source=qa/lib/pcp.bash
. "$(dirname "$0")/../lib/pcp.bash"
# shellcheck source=qa/vmware/host.bash
. "$PROJECT/qa/vmware/host.bash"

timer=$PROJECT/build/bench/vmware

row() {
    local time
    time=$("${@:2}")
    printf '%-58s %8s us\n' "$1" "$time"
}

pcp_prepare
trap pcp_down EXIT
vmware_prepare
install -t "$FAKE_HOST" "$PROJECT"/build/vmware/{vmware-toolbox-cmd,libvmtools.so.0}
vmware_set CpuLimitMHz=4800 MemLimitMB=8192
vmware_up
mapfile -t statistics < <(pminfo hwperf.vmware | grep -v pseudo)

echo "VMware: median time of one operation, over the fake host"
row "GuestLib in the caller's process, every statistic" "$ON_FAKE_HOST" "$timer" 5000 library
row "hwperf through pmcd, 1 statistic" "$timer" 5000 fetch hwperf.vmware.mem.ballooned
row "hwperf through pmcd, all ${#statistics[@]} from GuestLib" "$timer" 5000 fetch "${statistics[@]}"
row "hwperf through pmcd, those and 3 emulated pseudo-counters" "$timer" 5000 fetch hwperf.vmware
row "pminfo -f, 1 statistic, with its start" "$timer" 200 run /usr/bin/pminfo -f hwperf.vmware.mem.ballooned
row "pminfo -f, all from GuestLib, with its start" "$timer" 200 run /usr/bin/pminfo -f "${statistics[@]}"
# It runs lsb_release as it starts, which an inherited LD_PRELOAD would slow down.
row "vmware-toolbox-cmd, 1 statistic, with its start" "$ON_FAKE_HOST" env -u LD_PRELOAD \
    "$timer" 100 run /usr/bin/ld.so --library-path "$FAKE_HOST" --preload "$FAKE_HOST/fake_host.so" \
    "$FAKE_HOST/vmware-toolbox-cmd" stat balloon

vmware_set reply=hang
row "the first fetch after the library hangs" "$timer" 1 fetch hwperf.source.state
row "later fetches while it hangs (source.state)" "$timer" 5000 fetch hwperf.source.state
