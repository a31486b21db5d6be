#!/usr/bin/env bats
# hwperf.vmware.*, from the real GuestLib above a fake host.
load common
load ../vmware/host

MIB=1048576 MEGA=1000000

# Our name, the host's, its value there, our unit in the host's, semantics and units.
STATISTICS="
elapsed              ElapsedMs          5000000017 $MEGA counter nanosec
cpu.used             CpuUsedMs          5000000004 $MEGA counter nanosec
cpu.stolen           CpuStolenMs        5000000019 $MEGA counter nanosec
cpu.limit            CpuLimitMHz        9002       $MEGA instant count / sec
cpu.reservation      CpuReservationMHz  9001       $MEGA instant count / sec
cpu.shares           CpuShares          9003       1     instant none
mem.limit            MemLimitMB         9007       $MIB  instant byte
mem.reservation      MemReservationMB   9006       $MIB  instant byte
mem.shares           MemShares64        5000000038 1     instant none
mem.active           MemActiveMB        9010       $MIB  instant byte
mem.mapped           MemMappedMB        9009       $MIB  instant byte
mem.used             MemUsedMB          9016       $MIB  instant byte
mem.overhead         MemOverheadMB      9011       $MIB  instant byte
mem.target_size      MemTargetSizeMB    5000000020 $MIB  instant byte
mem.shared           MemSharedMB        9014       $MIB  instant byte
mem.shared_saved     MemSharedSavedMB   9015       $MIB  instant byte
mem.ballooned        MemBalloonedMB     9012       $MIB  instant byte
mem.balloon_target   MemBalloonTargetMB 9035       $MIB  instant byte
mem.balloon_max      MemBalloonMaxMB    9036       $MIB  instant byte
mem.swapped          MemSwappedMB       9013       $MIB  instant byte
mem.swap_target      MemSwapTargetMB    9034       $MIB  instant byte
mem.ll_swapped       MemLLSwappedMB     9033       $MIB  instant byte
mem.zipped           MemZippedMB        9031       $MIB  instant byte
mem.zip_saved        MemZipSavedMB      9032       $MIB  instant byte
host.cpu.speed       HostProcessorSpeed 9005       $MEGA instant count / sec
host.cpu.cores       HostNumCpuCores    9021       1     instant none
host.cpu.used        HostCpuUsedMs      5000000022 $MEGA counter nanosec
host.mem.physical    HostMemPhysMB      5000000026 $MIB  instant byte
host.mem.free        HostMemPhysFreeMB  5000000027 $MIB  instant byte
host.mem.used        HostMemUsedMB      5000000025 $MIB  instant byte
host.mem.shared      HostMemSharedMB    5000000024 $MIB  instant byte
host.mem.swapped     HostMemSwappedMB   5000000023 $MIB  instant byte
host.mem.mapped      HostMemMappedMB    5000000029 $MIB  instant byte
host.mem.unmapped    HostMemUnmappedMB  5000000030 $MIB  instant byte
pseudo.host_tsc      HostTsc            7000000000 1     counter count
pseudo.elapsed_real  RealNs             7000000001 1     counter nanosec
pseudo.elapsed_apparent ApparentNs      7000000002 1     counter nanosec
session.id           session            5000000000 1     instant none"
STATISTICS=${STATISTICS#$'\n'}

# still_host [NAME=VALUE...]: a host with the values above, on which no time passes.
still_host() {
    local settings
    vmware_prepare
    mapfile -t settings < <(awk '{ print $2 "=" $3 }' <<<"$STATISTICS")
    vmware_rate "${settings[@]/%=*/=0}"
    vmware_set "${settings[@]}" MemShares=9008 "$@"
}

# A busy machine can make a child miss its deadline, so every look at a value may be repeated.
shows() {
    eventually 30 value_is "hwperf.vmware.$1" '' "$2"
}

# source_shows SOURCE STATE REASON
source_shows() {
    eventually 30 value_is hwperf.source.reason "$1" "$3"
    eventually 30 value_is hwperf.source.state "$1" "$2"
}

# Whether one fetch lacks values for just these metrics.
lacks_only() {
    diff <(printf 'hwperf.vmware.%s\n' "$@" | sort) \
        <(pmprobe hwperf.vmware | awk '$2 != 1 { print $1 }' | sort)
}

names_below() {
    pminfo "${@/#/hwperf.vmware.}" | cut -d . -f 3-
}

# children_are NAME...
children_are() {
    [[ $(pgrep -lP "$(agent_pid)" 'vmware|pseudo' | cut -d " " -f 2 | sort | xargs) == "$*" ]]
}

# check_says SOURCE PATTERN
check_says() {
    "$ON_FAKE_HOST" "$AGENT_BUILD/hwperf" check | unwrapped | grep -E "^  $1 +$2"
}

has_had() {
    (($(vmware_requests "$1") >= $2))
}

# Lets whatever can leave a core file in $PRIVATE/log. ASan would forbid them by itself.
allow_core_files() {
    AGENT_BUILD=$PROJECT/build
    ulimit -Sc hard
    chmod 777 "$PRIVATE/log"
}

@test "every metric has the host's value, in the right unit" {
    still_host
    vmware_up
    while read -r name _ number unit semantics units; do
        shows "$name" $((number * unit))
        [[ $(pminfo -d "hwperf.vmware.$name") == *"64-bit unsigned"*": $semantics  Units: $units" ]]
    done <<<"$STATISTICS"
    shows cpu.limited 1
    shows mem.limited 1
    shows session.changes 0
    shows resource_pool /host/user
    (($(pminfo hwperf.vmware | wc -l) == $(wc -l <<<"$STATISTICS") + 4))
    source_shows vmware 0 'guest and host statistics'
    source_shows pseudo 0 '*TSC*'
    eventually 30 check_says vmware working
    eventually 30 check_says pseudo working
}

@test "a limit that is not set, or a statistic that is withheld, has no value and harms no other" {
    still_host CpuLimitMHz=0xffffffff MemActiveMB=none CpuUsedMs=none ResourcePoolPath=none
    vmware_up
    eventually 30 lacks_only cpu.limit mem.active cpu.used resource_pool
    shows cpu.limited 0
    shows mem.limited 1
    vmware_set CpuLimitMHz=none MemLimitMB=0xffffffff MemActiveMB=0 CpuUsedMs=7
    eventually 30 lacks_only cpu.limit cpu.limited mem.limit resource_pool
    shows mem.limited 0
    shows mem.active 0
    shows cpu.used $((7 * MEGA))
}

@test "older hosts give what they have, and the old protocol does not stick" {
    local newer=(mem.{zipped,zip_saved,ll_swapped,swap_target,balloon_target,balloon_max})
    still_host reply=v2
    vmware_up
    # shellcheck disable=SC2046 # one word for each name
    eventually 30 lacks_only "${newer[@]}" cpu.stolen mem.target_size host.cpu.{cores,used} \
        $(names_below host.mem)
    shows cpu.used $((5000000004 * MEGA))
    shows mem.shares 9008
    shows resource_pool /host/user
    source_shows vmware 0 '*too old*'
    vmware_set reply=v3 last_id=30
    eventually 30 lacks_only "${newer[@]}"
}

@test "hidden host statistics name the setting that shows them" {
    still_host host_info=hidden
    vmware_up
    # shellcheck disable=SC2046 # one word for each name
    eventually 30 lacks_only host.cpu.{cores,used} $(names_below host.mem)
    source_shows vmware 0 '*hidden*tools.guestlib.enableHostInfo = TRUE*'
    eventually 30 check_says vmware 'working.*tools.guestlib.enableHostInfo'
}

@test "counters rise at the host's rates" {
    vmware_up
    vmware_rate CpuStolenMs=200
    rate_is() {
        within 10 "$2" "$(pmval -s 2 -t 0.3 -f 3 -w 20 "hwperf.vmware.$1" | awk 'END { print $1 }')"
    }
    eventually 30 rate_is cpu.stolen 0.2
    eventually 30 rate_is pseudo.host_tsc 2400000000
}

@test "counters start again from zero when the session changes" {
    still_host ElapsedMs=900 CpuUsedMs=800 CpuStolenMs=700 HostCpuUsedMs=600
    vmware_up
    shows pseudo.host_tsc 7000000000
    shows elapsed $((900 * MEGA))
    value_is hwperf.source.missed vmware 0

    # The new host has been up for longer, and its TSC is ahead by too little to give that away.
    vmware_migrate session=77 HostCpuUsedMs=9000000 HostTsc=7500000000 CpuStolenMs=none
    shows session.id 77
    shows session.changes 1
    shows elapsed 0
    shows host.cpu.used 0
    shows pseudo.host_tsc 0
    value_is hwperf.source.missed vmware '[1-9]*'
    value_is hwperf.source.missed pseudo '[1-9]*'

    # This one is first seen well into the new session.
    vmware_set CpuStolenMs=5000
    shows cpu.stolen 0

    vmware_set ElapsedMs=10 CpuUsedMs=20 CpuStolenMs=5030 HostCpuUsedMs=9000040 HostTsc=7500000050
    shows elapsed $((10 * MEGA))
    shows cpu.used $((20 * MEGA))
    shows cpu.stolen $((30 * MEGA))
    shows host.cpu.used $((40 * MEGA))
    shows pseudo.host_tsc 50
    shows session.changes 1
}

@test "a pool path may grow, and stays text" {
    local long
    long=/$(printf 'p%.0s' {1..510})
    still_host ResourcePoolPath=/a
    vmware_up
    shows resource_pool /a
    vmware_migrate "ResourcePoolPath=$long"
    shows resource_pool "$long"
    vmware_set ResourcePoolPath=$'/a "b" = caf\xc3\xa9 \xc3'
    shows resource_pool $'/a "b" = caf\xc3\xa9 \xef\xbf\xbd'
    run ! grep crashed "$AGENT_LOG"
}

@test "a fetch makes one update, and other metrics make none" {
    vmware_prepare
    pcp_add_agent hwperf 397 <(describe pmns) "$ON_FAKE_HOST" "$AGENT_BUILD/pmdahwperf" -l "$AGENT_LOG"
    pcp_start_pmcd
    eventually 30 value_is hwperf.all.page_faults '' '[0-9]*'
    [[ ! -s $FAKE_HOST/requests ]]
    children_are

    # Two limits are not set.
    one_fetch_costs() {
        : >"$FAKE_HOST/requests"
        (($(pminfo -f "${@:3}" | grep -c 'No value') == 2)) &&
            [[ $(vmware_requests guestlib) == "$1" && $(vmware_requests rdpmc) == "$2" ]]
    }
    eventually 30 one_fetch_costs 1 3 hwperf.vmware hwperf.source
    eventually 30 one_fetch_costs 1 0 hwperf.vmware.{cpu,mem}
}

@test "a hang holds up one fetch, shows no old values, and in the end gets a new child" {
    vmware_up
    shows cpu.shares 2000
    vmware_set reply=hang
    : >"$FAKE_HOST/requests"

    # What the agent is prepared to wait for says more than a clock on a busy machine would.
    pcp_spawn strace -o "$PRIVATE/waits" -e trace=poll,ppoll -p "$(agent_pid)" 2>"$PRIVATE/strace"
    eventually 30 grep -q attached "$PRIVATE/strace"
    local start=${EPOCHREALTIME//[.,]/}
    value_is hwperf.vmware.cpu.shares '' ''
    retried() {
        pmprobe hwperf.vmware.cpu && has_had guestlib 2
    }
    eventually 30 retried
    ((${EPOCHREALTIME//[.,]/} - start > 11000000))
    pcp_stop "${STARTED[-1]}"
    source_shows vmware 3 'GuestLib hung*'
    shows pseudo.elapsed_real '[0-9]*'
    value_is hwperf.vmware.cpu.shares '' ''

    run -0 sed -nE 's/.*, ([1-9][0-9]*)\) += 0 \(Timeout\)/\1/p' "$PRIVATE/waits"
    ((${#lines[@]} == 1 && lines[0] < 250))

    vmware_set reply=v3 CpuShares=1
    shows cpu.shares 1
    grep 'vmware: failing: GuestLib is late' "$AGENT_LOG"
}

@test "a crash costs only GuestLib's metrics, and leaves no core file" {
    allow_core_files
    vmware_up
    local agent
    agent=$(agent_pid)
    shows cpu.shares 2000
    grep -E 'core file size +0 +0' "/proc/$(pgrep -P "$agent" hwperf-vmware)/limits"
    vmware_set reply=crash
    value_is hwperf.vmware.cpu.shares '' ''
    source_shows vmware 3 'GuestLib crashed (Segmentation fault)*'
    shows pseudo.elapsed_real '[0-9]*'
    eventually 30 check_says vmware 'failing.*crashed'
    vmware_set reply=v3
    shows cpu.shares 2000
    [[ $(agent_pid) == "$agent" ]]
    run ! compgen -G "$PRIVATE/log/core*"
}

@test "a host that refuses is off, and one that stops making sense is failing" {
    still_host reply=refuse
    vmware_up
    source_shows vmware 2 '*refuses*isolation.tools.guestlibGetInfo.disable = FALSE*'
    eventually 30 check_says vmware 'off.*guestlibGetInfo'
    vmware_set reply=v3
    shows cpu.shares 9003
    vmware_set reply=refuse
    source_shows vmware 3 '*refuses*'
    vmware_set reply=truncated
    source_shows vmware 3 '*no usable reply*'
    value_is hwperf.vmware.session.id '' ''
}

@test "the pseudo-counters need no GuestLib, which is found once it is installed" {
    still_host
    mv "$FAKE_HOST/libguestlib.so.0" "$PRIVATE"
    vmware_up
    source_shows vmware 3 '*not installed*open-vm-tools*'
    eventually 30 check_says vmware 'failing.*open-vm-tools'
    shows pseudo.host_tsc 7000000000

    # Nothing announces these migrations: first to a host that has been up for longer, then back.
    vmware_set HostTsc=9000000000000
    shows pseudo.host_tsc 0
    vmware_set HostTsc=100 RealNs=0
    shows pseudo.elapsed_real 0
    vmware_set HostTsc=105 RealNs=2
    shows pseudo.host_tsc 5
    shows pseudo.elapsed_real 2

    # Under the name that VMware's own packages use.
    mv "$PRIVATE/libguestlib.so.0" "$FAKE_HOST/libvmGuestLib.so"
    shows cpu.shares 9003
}

@test "an rdpmc that faults, at the start or later, costs three metrics and no core file" {
    local three=(pseudo.{host_tsc,elapsed_real,elapsed_apparent})
    allow_core_files
    still_host pseudo=off
    vmware_up
    source_shows pseudo 2 '*monitor_control.pseudo_perfctr = TRUE*'
    eventually 30 lacks_only "${three[@]}"
    eventually 30 children_are hwperf-vmware
    eventually 30 check_says pseudo 'off.*pseudo_perfctr'
    vmware_set pseudo=on
    shows pseudo.host_tsc 7000000000
    vmware_set pseudo=off
    value_is hwperf.vmware.pseudo.host_tsc '' ''
    eventually 30 lacks_only "${three[@]}"
    source_shows pseudo 2 '*pseudo_perfctr*'
    run ! compgen -G "$PRIVATE/log/core*"
}

@test "a VMware that hides from CPUID is found through GuestLib" {
    still_host platform=vmware-hidden
    vmware_up
    shows pseudo.host_tsc 7000000000
    shows cpu.shares 9003
}

is_not_vmware() {
    source_shows vmware 1 '*not a VMware guest'
    source_shows pseudo 1 '*not a VMware guest'
    [[ $(pmprobe hwperf.vmware | awk '$2 != 0') == '' ]]
    eventually 30 children_are
    eventually 30 check_says vmware 'absent.*not a VMware guest'
    (($(vmware_requests guestlib) + $(vmware_requests rdpmc) == 0))
}

@test "under another hypervisor nothing is tried" {
    still_host platform=kvm
    vmware_up
    is_not_vmware
    [[ ! -s $FAKE_HOST/requests ]]
}

@test "on bare metal the library is asked once, and no child stays" {
    still_host platform=metal
    vmware_up
    is_not_vmware
    has_had open 1
    : >"$FAKE_HOST/requests"
    sleep 1.2 # past the time of a first retry
    pmprobe hwperf.vmware
    pmprobe hwperf.vmware
    [[ ! -s $FAKE_HOST/requests ]]
}

@test "with neither CPUID nor GuestLib, the firmware tells whether the library is wanted" {
    still_host platform=metal
    rm "$FAKE_HOST/libguestlib.so.0"
    mkdir -p "$PRIVATE/class/dmi/id"
    vendor_gives() {
        echo "$1" >"$PRIVATE/class/dmi/id/sys_vendor"
        # shellcheck disable=SC2016 # for the inner shell
        unshare -m sh -c 'mount --bind "$0" /sys/class && exec "$@"' "$PRIVATE/class" \
            "$ON_FAKE_HOST" hwperf check | unwrapped | grep -E "^  vmware +$2"
    }
    eventually 30 vendor_gives 'Acme' 'absent.*not a VMware guest'
    eventually 30 vendor_gives 'VMware, Inc.' 'failing.*open-vm-tools'
    [[ ! -s $FAKE_HOST/requests ]]
}

@test "the children hold nothing of the agent's, and follow the preset" {
    still_host CpuUsedMs=10
    vmware_up
    shows cpu.used $((10 * MEGA))
    shows pseudo.host_tsc 7000000000
    children_are hwperf-pseudo hwperf-vmware
    for child in $(pgrep -P "$(agent_pid)" 'vmware|pseudo'); do
        [[ $(ps -o uid= -p "$child") -ne 0 ]]
        [[ $(cd "/proc/$child/fd" && readlink ./* | xargs) == "/dev/null /dev/null $AGENT_LOG socket:"* ]]
        [[ ! -L /proc/$child/fd/4 ]]
    done

    configure <<<$'[agent]\npresets = software'
    source_shows vmware 2 '*not among the presets'
    source_shows pseudo 2 '*not among the presets'
    value_is hwperf.vmware.cpu.used '' ''
    eventually 30 children_are
    check_says vmware 'off.*presets'

    vmware_set CpuUsedMs=15
    configure <<<$'[agent]\npresets = vmware'
    shows cpu.used $((15 * MEGA))
}
