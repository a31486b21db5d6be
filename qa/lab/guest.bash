# shellcheck shell=bash
# What scenarios share. bats would take minutes under emulation, so they report through `check`.
set -u
grep -qsx labpmu-guest /sys/class/dmi/id/product_name || grep -qw hwperf-arm64-guest /proc/cmdline || {
    echo "This changes the machine that it runs on: use 'make check-lab'." >&2
    exit 1
}
# shellcheck source=qa/lib/pcp.bash
. "$(dirname "${BASH_SOURCE[0]}")/../lib/pcp.bash"
PMCD_OPTIONS=(-q 20) # under emulation, merely loading the agent can take the usual three seconds

# check DESCRIPTION COMMAND...: one test. The command's output is shown only if it fails.
check() {
    if "${@:2}" >/tmp/check.out 2>&1; then
        echo "ok - $1"
    else
        echo "not ok - $1"
        sed 's/^/#   /' /tmp/check.out
    fi
}

# measure ARGUMENT...: runs `rates`, for the functions below to judge.
measure() {
    rates "$@" >/tmp/rates 2>/tmp/rates.err || cat /tmp/rates.err
}

# The same in the background, from now until watch_end.
watch_begin() {
    rm -f /tmp/rates.err
    rates -t 600 "$@" >/tmp/rates 2>/tmp/rates.err &
    WATCHER=$!
    eventually 30 grep -q watching /tmp/rates.err
}

watch_end() {
    kill "$WATCHER"
    wait "$WATCHER" || cat /tmp/rates.err
}

# rates_are PERCENT [METRIC INSTANCE RATE]...: the names are below "hwperf."; "-" is no instance,
# and as a RATE it means that there must be no value. A RATE may be arithmetic.
rates_are() {
    local percent=$1 expected=()
    shift
    while (($#)); do
        [[ $3 == - ]] && expected+=("hwperf.$1 $2 -") || expected+=("hwperf.$1 $2 $(($3))")
        shift 3
    done
    printf '%s\n' "${expected[@]}" | awk -v percent="$percent" '
        FILENAME != "-" { found[$1 " " $2] = $3; next }
        { rate = ($1 " " $2) in found ? found[$1 " " $2] : "-" }
        $3 == "-" ? rate != "-" : rate == "-" || (rate - $3) ^ 2 > ($3 * percent / 100) ^ 2 {
            print $1, $2, "is", rate, "and should be", $3
            wrong = 1
        }
        END { exit wrong }' /tmp/rates -
}

# never_fell: something was watched, and nothing went down.
never_fell() {
    awk '$4 { print; wrong = 1 } END { exit wrong || !NR }' /tmp/rates
}

# falls_are PATTERN COUNT: the lines that match went down so often, which may be a regular expression.
falls_are() {
    awk -v pattern="$1" -v count="^($2)$" '$0 ~ pattern { n++; if ($4 !~ count) { print; wrong = 1 } }
        END { exit wrong || !n }' /tmp/rates
}

# no_gaps PATTERN: the lines that match had a value in every fetch.
no_gaps() {
    awk -v pattern="$1" '$0 ~ pattern { n++; if ($5) { print; wrong = 1 } }
        END { exit wrong || !n }' /tmp/rates
}

# peak_below METRIC INSTANCE RATE
peak_below() {
    awk -v key="hwperf.$1 $2" -v limit=$(($3)) '$1 " " $2 == key { print; fine = $6 < limit }
        END { exit !fine }' /tmp/rates
}

# load_platform NAME|FILE: registers its PMUs, under the processor that its "# cpuinfo" line names.
load_platform() {
    local file=$1 vendor family model brand
    [[ $file == */* ]] || file=$PROJECT/qa/lab/platforms/$file
    if read -r _ _ vendor family model brand < <(grep '^# cpuinfo' "$file"); then
        if [[ $vendor == arm ]]; then
            printf 'processor\t: 0\nCPU implementer\t: %s\nCPU part\t: %s\nCPU revision\t: %s\n' \
                "$family" "$model" "$brand"
        else
            printf 'processor\t: 0\nvendor_id\t: %s\ncpu family\t: %s\nmodel\t\t: %s\nmodel name\t: %s\n' \
                "$vendor" "$family" "$model" "$brand"
        fi >/run/cpuinfo
        [[ /proc/cpuinfo -ef /run/cpuinfo ]] || mount --bind /run/cpuinfo /proc/cpuinfo
    fi
    "$PROJECT/qa/lab/expand-platform" "$file" >/run/platform
    busybox insmod /run/labpmu.ko platform=/run/platform
}

# The module cannot go while the agent holds counters, so this ends with an empty configuration.
unload_platform() {
    printf '[agent]\npresets = none\n' | configure
    eventually 20 value_is hwperf.source.state bandwidth 2
    eventually 20 busybox rmmod labpmu
}

# set_cpu CPU 0|1
set_cpu() {
    echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

# Starts systemd as the first process of a PID namespace, and runs the command beside it.
under_systemd() {
    local init
    : >/etc/tmpfiles.d/tmp.conf # or it empties /tmp, where the checkout may be
    mount -t cgroup2 none /sys/fs/cgroup
    container=lab unshare --pid --fork --mount-proc /lib/systemd/systemd --unit=basic.target \
        --default-standard-output=null --log-target=null --show-status=no >/dev/null 2>&1 &
    eventually 60 pgrep -P $!
    init=$(pgrep -P $!)
    eventually 300 nsenter -t "$init" -p -m -r -w systemctl is-active basic.target
    nsenter -t "$init" -p -m -r --wd="$PWD" "$@"
}
