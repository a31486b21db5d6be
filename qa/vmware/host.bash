# shellcheck shell=bash
# A fake ESXi host beneath Debian's real GuestLib. It needs qa/lib/pcp.bash. In a bats file:
#
#     load common
#     load ../vmware/host
#     @test "a fifth of the time is stolen" {
#         vmware_up
#         vmware_rate CpuStolenMs=200
#         ...
#     }
#
# A statistic has the name and unit of its GuestLib getter (see channel.c), and "none" withholds it.
# The pseudo-counters are HostTsc, RealNs and ApparentNs. The other settings, defaults first:
#
#     platform   vmware | vmware-hidden (from CPUID) | kvm | metal
#     reply      v3 | v2 | refuse | truncated | late | hang | crash
#     host_info  shown | hidden
#     pseudo     on | off
#     last_id    38, or fewer statistics, as from an older host
#     session    1

ON_FAKE_HOST=$PROJECT/qa/vmware/on-fake-host

# After pcp_prepare: makes the host of a healthy VM, on which "$ON_FAKE_HOST" PROGRAM then runs.
vmware_prepare() {
    export FAKE_HOST=$PRIVATE/vmware
    install -d "$FAKE_HOST"
    install -m 644 -t "$FAKE_HOST" "$PROJECT"/build/vmware/{fake_host.so,libguestlib.so.0}
    install -m 666 /dev/null "$FAKE_HOST/requests"
    : >"$FAKE_HOST/script"
    vmware_set platform=vmware pseudo=on last_id=38 session=1 ResourcePoolPath=/host/user \
        CpuLimitMHz=0xffffffff CpuShares=2000 MemLimitMB=0xffffffff MemShares64=81920 \
        MemShares=81920 MemMappedMB=6000 MemUsedMB=5900 MemSharedMB=120 MemSharedSavedMB=100 \
        MemActiveMB=2000 MemOverheadMB=60 MemTargetSizeMB=8192 MemBalloonMaxMB=5300 \
        HostProcessorSpeed=2400 HostNumCpuCores=32 HostMemPhysMB=262144 HostMemUsedMB=160000 \
        HostMemPhysFreeMB=100000
    vmware_rate ElapsedMs=1000 CpuUsedMs=500 HostCpuUsedMs=12000 \
        HostTsc=2400000000 RealNs=1000000000 ApparentNs=1000000000
}

# Starts pmcd with the agent as the host's guest. To change the host first, call vmware_prepare.
vmware_up() {
    [[ -d $PRIVATE/vmware ]] || vmware_prepare
    pcp_up "$ON_FAKE_HOST"
}

# The guest sees all of one call's changes, or none.
vmware_change() {
    local now=${EPOCHREALTIME//[.,]/} script=$FAKE_HOST/script
    { cat "$script" && printf "$now $1 %s\n" "${@:2}"; } >"$script.new"
    chmod 644 "$script.new"
    mv "$script.new" "$script"
}

# vmware_set NAME=VALUE...: a counter goes on from there at the rate it had.
vmware_set() {
    vmware_change set "$@"
}

# vmware_rate NAME=RISE...: from now on, each rises by that much every second.
vmware_rate() {
    vmware_change rate "$@"
}

# vmware_migrate [NAME=VALUE...]: a new session, in which the VM's times start again.
vmware_migrate() {
    vmware_set session=$((SRANDOM + 2)) ElapsedMs=0 CpuUsedMs=0 CpuStolenMs=0 "$@"
}

# vmware_requests open|guestlib|rdpmc: how many of those the host has had.
vmware_requests() {
    grep -c "^$1" "$FAKE_HOST/requests" || :
}
