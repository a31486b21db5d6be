#!/usr/bin/env bats
# One file for all machines: headings that name processors, and comments that hide presets.
# shellcheck disable=SC2154 # run sets $stderr
load common

setup() {
    pcp_prepare
    hwperf=$AGENT_BUILD/hwperf
    root=$PRIVATE/machine
}

# become CPUINFO: a captured machine with one CPU and only the software PMU.
become() {
    local cpus=$root/sys/devices/system/cpu software=$root/sys/bus/event_source/devices/software
    mkdir -p "$root/proc" "$cpus/cpu0/topology" "$software"
    printf 'processor : 0\n%b\n' "$1" >"$root/proc/cpuinfo"
    echo 0 | tee "$cpus/online" >"$cpus/cpu0/topology/physical_package_id"
    echo 1 | tee "$software/type" "$cpus"/cpu0/topology/{core,package}_cpus >/dev/null
}

x86() {
    become "vendor_id : $1\ncpu family : $2\nmodel : $3\nmodel name : ${4:-}"
}

# spec_is NAME SPEC
spec_is() {
    run -0 "$hwperf" check --root "$root" "$CONF"
    [[ $(awk -v name="$1" '$1 == name { print $3 }' <<<"$output") == "$2"?(:) ]]
}

@test "the most specific heading that fits wins, wherever it stands" {
    printf '%s\n' '[events genoa]' 'e = cpu-clock' '[events amd]' 'e = major-faults' '[events]' \
        'e = minor-faults' '[Events spr, Zen4]' 'e = task-clock' '[events arm ibm]' 'e = cs' >"$CONF"
    x86 AuthenticAMD 25 17 'AMD EPYC 9654'
    spec_is e cpu-clock
    x86 AuthenticAMD 25 97 'AMD Ryzen 9 7950X'
    spec_is e task-clock
    x86 AuthenticAMD 25 1 'AMD EPYC 7763'
    spec_is e major-faults
    x86 GenuineIntel 6 143
    spec_is e task-clock
    x86 GenuineIntel 6 85
    spec_is e minor-faults
    become 'CPU implementer : 0x41\nCPU part : 0xd0c'
    spec_is e cs
    become 'cpu : POWER9, altivec supported'
    spec_is e cs
}

@test "check prints the headings that fit, and looks up nothing under the others" {
    printf '%s\n' '[events amd]' 'wrong = no-such-event' 'page_faults = cs' '[events spr gnr]' \
        'e = cs' >"$CONF"
    x86 GenuineIntel 6 173
    spec_is page_faults on # the preset's own, which goes without saying
    grep -x '  this machine  *\[events\] \[events intel\] \[events gnr\]' <<<"$output"
    grep -x '  line 4  *\[events spr gnr\]' <<<"$output"
    [[ $output != *wrong* && $output != *"[events amd]"* ]]
    x86 AuthenticAMD 25 1
    run -1 "$hwperf" check --root "$root" "$CONF"
    [[ $output == *"$CONF:2: unknown event"* ]]
}

@test "a NAME under two headings that fit equally well is a mistake only where both fit" {
    printf '%s\n' '[events spr gnr]' 'e = cs' '[events icx spr]' 'e = faults' >"$CONF"
    x86 GenuineIntel 6 106
    spec_is e faults
    x86 GenuineIntel 6 143
    run -1 --separate-stderr "$hwperf" check --root "$root" "$CONF"
    [[ $stderr == *"$CONF:4: 'e' is already set on line 2"*"[events icx spr]"*"[events spr gnr]" ]]
}

@test "a raw code under the plain heading gets a warning" {
    printf '%s\n' '[events]' 'a = r10d1' 'b = cpu/umask=1,event=0xd1/u' 'c = r0x3c:u' 'd = ref-cycles' \
        'e = cpu/cache-misses/' 'f = uncore_imc/event=4/' '[events intel]' 'g = r10d1' >"$CONF"
    x86 GenuineIntel 6 143
    run -0 --separate-stderr "$hwperf" check --root "$root" "$CONF"
    [[ $(grep -o "warning: $CONF:[0-9]*" <<<"$stderr" | sed 's/.*://' | xargs) == "2 3 4" ]]
    [[ $stderr == *"'a' is a raw code"*"put it under [events intel] or [events spr]"* ]]
}

@test "the agent serves this machine's lines, and another vendor's raise nothing" {
    case $(uname -m)$(grep -m 1 -o -e GenuineIntel -e AuthenticAMD /proc/cpuinfo) in
    *Intel) own=intel ;; *AMD) own=amd ;; aarch64) own=arm ;; ppc64*) own=power ;;
    *) skip "this processor's vendor has no heading" ;;
    esac
    others=" intel amd arm power "
    printf '%s\n' "[events ${others/ $own / }]" 'theirs = no-such-event' 'mine = no-such-event' \
        "[events $own]" 'mine = cpu-clock' | configure
    pcp_up
    eventually 10 value_is hwperf.event.state mine 0
    value_is hwperf.source.state config 0
    value_is hwperf.event.state theirs ''
}

@test "a preset behind a semicolon is reported, and the file still applies" {
    pcp_up
    printf '%s\n' '[agent]' 'presets = software; energy' '[events]' 'mine = cpu-clock' | configure
    eventually 10 value_is hwperf.event.state mine 0
    value_is hwperf.source.reason config "*$CONF:2: ';' begins a comment, so 'energy' is left out*spaces*"
}

@test "the sample file's settings, uncommented, are right" {
    sed -n -E 's/^# (presets|cpus|custom) /\1 /; p' "$PROJECT/share/hwperf.conf" >"$CONF"
    grep '^presets.*# also: energy' "$CONF"
    x86 AuthenticAMD 25 1
    run -0 --separate-stderr "$hwperf" check --root "$root" "$CONF"
    [[ -z $stderr && $output == *custom*event=0x76* ]]
}
