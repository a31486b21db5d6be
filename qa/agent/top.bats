#!/usr/bin/env bats
# hwperf top on a terminal, on what this machine has live, and on archives whose values are written
# here. The lab's scenario "top" has the hardware.
load common
load ../lib/clients
load ../lib/terminal
load ../vmware/host

TOP=("$PROJECT/build/sanitized/hwperf" top)

teardown() {
    terminal_close
    end_test
}

# A machine on which no hardware event is wanted, so that the screen is the same with a PMU.
plain_up() {
    printf '%s\n' '[agent]' 'presets = software' "$@" | configure
    pcp_up
    add_stock_agents
}

has() {
    eventually 60 screen_has "$@"
}

# An archive of 512 CPUs in 16 nodes, sampled each minute for three hours from midnight. In minute M
# node N moves (N + 1) * M MB/s, and CPU C has C + 1 faults a second. The agent pauses in minute 100.
# One function has 1,000 events a second, and another 3,000, but only in minute 20.
write_archive() {
    export TZ=UTC
    ARCHIVE=$PRIVATE/night
    /usr/bin/python3 - "$ARCHIVE" <<'PYTHON'
import sys
from cpmapi import PM_INDOM_NULL, PM_SEM_COUNTER, PM_TYPE_U64
from pcp import pmi

log = pmi.pmiLogImport(sys.argv[1])
log.pmiSetHostname("night\033]0;owned\007")
cpus, nodes, functions = (log.pmiInDom(397, serial) for serial in (1, 2, 8))
for item, (name, domain) in enumerate([("bandwidth.total", nodes), ("percpu.page_faults", cpus),
                                       ("sample.function", functions), ("sample.total", PM_INDOM_NULL)]):
    log.pmiAddMetric("hwperf." + name, log.pmiID(397, 2, item), PM_TYPE_U64, domain, PM_SEM_COUNTER,
                     log.pmiUnits(0, 0, 1, 0, 0, 0))
for cpu in range(512):
    log.pmiAddInstance(cpus, f"cpu{cpu}", cpu)
for node in range(16):
    log.pmiAddInstance(nodes, f"node{node}", node)
log.pmiAddInstance(functions, "old:steady", 16)
log.pmiAddInstance(functions, "new:%1B[2J線", 17)
moved = 0
for minute in range(181):
    moved = 0 if minute == 100 else moved + minute * 60_000_000
    for node in range(16):
        log.pmiPutValue("hwperf.bandwidth.total", f"node{node}", str(moved * (node + 1)))
    for cpu in range(512):
        log.pmiPutValue("hwperf.percpu.page_faults", f"cpu{cpu}", str(minute * 60 * (cpu + 1)))
    log.pmiPutValue("hwperf.sample.function", "old:steady", str(minute * 60_000))
    log.pmiPutValue("hwperf.sample.total", "", str(minute * 60_000 + (minute >= 20) * 180_000))
    if 20 <= minute < 23:
        log.pmiPutValue("hwperf.sample.function", "new:%1B[2J線", "180000")
    log.pmiWrite(1798761600 + minute * 60, 0)
log.pmiEnd()
PYTHON
}

@test "without a PMU it shows what there is, and one reason for each thing that is missing" {
    plain_up
    terminal_open "${TOP[@]}" -t 1 --no-borrow
    has '^CPU +busy [0-9.]+% +faults/s' '^CPU +BUSY +FAULTS/s +SWITCH/s' '^cpu0 +[0-9]' \
        "^No IPC: .*add 'core'" "^No top-down: add 'topdown'" '!N/A' '!IPC +[A-Z]'
    press 3
    has '^No functions: \[sampling\] names no event'
    terminal_quit
}

@test "a VMware guest's stolen time and balloon are the host's figures" {
    local cpus
    cpus=$(getconf _NPROCESSORS_CONF)
    vmware_prepare
    vmware_rate CpuUsedMs=$((500 * cpus)) CpuStolenMs=$((200 * cpus))
    vmware_set MemBalloonedMB=512
    vmware_up
    add_stock_agents
    terminal_open "${TOP[@]}" -t 1 --no-borrow
    has '^VMware +used 50% +stolen 20% +ballooned 512 MiB +swapped 0 B' \
        "^The VMware host keeps this VM's CPUs waiting 20% of the time"
    terminal_quit
}

@test "hot functions and regions have their tables" {
    plain_up '[sampling]' 'event = cpu-clock' 'frequency = 499'
    pcp_spawn "$PROJECT/build/sampling/hot" spin 600000
    # shellcheck disable=SC2016 # for the inner shell
    HWPERF_EVENTS=page-faults pcp_spawn sh -c 'trap exit TERM; while "$0" spin; do :; done' "$PROJECT/build/library/subject"
    terminal_open "${TOP[@]}" -t 2 --no-borrow --table regions
    has '^USER/PROGRAM/REGION +SELF +TOTAL +CALLS/s +EACH' '^root/subject/child +[0-9.]+% +[0-9.]+% '
    press 3
    has '^MODULE:FUNCTION +~SHARE' '^hot:spin +[0-9.]+% '
    terminal_quit

    # What is recorded by default has them too.
    pcp_start_logger "$PRIVATE/profile" '1 sec' hwperf.sample.profile
    replay_has_it() {
        "${TOP[@]}" -a "$PRIVATE/profile" --json --table functions |
            jq -es 'any(.functions | any(.name == "hot:spin") and (map(.percent) | add | round) == 100)'
    }
    eventually 60 replay_has_it
}

@test "root and the pause group borrow presets for as long as they run, and nobody else does" {
    plain_up 'pause_group = 4000'
    cp "$PROJECT/build/hwperf" "$PRIVATE"
    as_user() { setpriv --reuid "$1" --regid "$1" --clear-groups "$PRIVATE/hwperf" top "${@:2}"; }
    run -0 as_user 4001 -b -n 1 -t 0.1
    [[ $output == *"No top-down: add 'topdown'"*'or run this as root'* ]]
    run -0 as_user 4000 -b -n 1 -t 0.1
    [[ $output != *"add 'topdown'"* ]]
    run -0 "${TOP[@]}" -h "127.0.0.1:$PMCD_PORT" -b -n 1 -t 0.1
    [[ $(grep -c borrows "$AGENT_LOG") == 1 ]]

    eventually 30 value_is hwperf.source.state topdown 2
    terminal_open "${TOP[@]}"
    eventually 30 value_is hwperf.source.state topdown '[014]'
    run -0 "${TOP[@]}" -b -n 1 -t 0.1
    printf '[events]\nextra = page-faults\n' | configure
    eventually 30 value_is hwperf.event.state extra 0
    value_is hwperf.source.state topdown '[014]'
    kill -KILL "$(terminal_program)"
    eventually 30 value_is hwperf.source.state topdown 2
    eventually 30 value_is hwperf.source.state cgroups 2
}

@test "it outlives pmcd, and borrows again" {
    pcp_up
    terminal_open "${TOP[@]}" -t 0.5 --table cpus
    has '^cpu0 +[0-9]'
    pcp_stop "$PMCD_PID"
    has '^Cannot read from pmcd' '!^cpu0'
    eventually 30 no_agent_remains
    pcp_start_pmcd
    has '^cpu0 .*[0-9]' '!Cannot read'
    eventually 30 value_is hwperf.source.state topdown '[014]'
    terminal_quit
}

@test "an archive is stepped through, and a gap in it is a gap at any zoom" {
    write_archive
    terminal_open "${TOP[@]}" -a "$ARCHIVE"
    has '2027-01-01 00:01:00  over 60 s' '^node15 +DRAM traffic +16.0 MB/s'
    press Right Right Right Left
    has ' 00:03:00 ' '^node15 .* 48.0 MB/s'
    press ']'
    has ' 01:03:00 ' '^node15 .* 1.01 GB/s'
    press g 01:39 Enter
    has ' 01:40:00 ' '^node[0-9]+ +gap$' '!B/s'
    press Right
    has ' 01:41:00 ' '^node15 .* 1.62 GB/s'
    press Left Left + +
    has ' 01:42:00  over 4 min' '^node[0-9]+ +gap$' '^cpu511 +512'
    press End
    has ' 03:00:00 '
    press Right
    has "archive's end" ' 03:00:00 '
    press g noon-ish Enter
    has "'noon-ish' is not a time"
    press Home
    has ' 00:04:00 ' '^node15 .* 40.0 MB/s'
    terminal_quit
}

@test "512 CPUs in 16 nodes fit 80x24, sort, scroll and follow a resize" {
    write_archive
    terminal_open "${TOP[@]}" -a "$ARCHIVE" -S 10min
    has '^node12 ' '!^node11 ' '12 more, each at most 132 MB/s' '^cpu511 +512' ' 1-[0-9]+ of 512' 'q quit'
    press r
    has '^cpu0 +1.00' '!^cpu511'
    press r '<' PageDown Up
    has '^cpu12 +13.0' '!^cpu0 '
    terminal resize-window -x 120 -y 70
    has '^node0 ' '!more, each' '^cpu50 ' 'q quit'
    terminal resize-window -x 12 -y 3
    has '^night'
    terminal_quit
}

@test "text and JSON have every step of a window, and no name's escapes" {
    write_archive
    run -0 --separate-stderr "${TOP[@]}" -a "$ARCHIVE" -S @00:10 -T 30min -t 10min --json --table cpus --rows 1
    [[ -z $stderr && ${#lines[@]} == 3 && $output != *$'\033'* ]]
    jq -es 'map(.dram[1].bytes_per_second) == [31e6, 51e6, 71e6] and first.time == "2027-01-01T00:20:00Z"
        and first.cpus == [{name: "cpu511", instance: "cpu511", page_faults_per_second: 512}]' <<<"$output"
    run -0 "${TOP[@]}" -a "$ARCHIVE" -n 2 --sort name --rows 3
    [[ ${lines[0]} == 'night?]0;owned?  2027-01-01 00:01:00 '* && $output == *$'\ncpu2 '*$'\nand 509 more'* ]]
    [[ $(grep -c ^night <<<"$output") == 2 ]]

    terminal_open "${TOP[@]}" -a "$ARCHIVE"
    has '^night\?\]0;owned\?'
    [[ $(terminal display -p '#{pane_title}') != owned ]]
}

@test "a function that comes and goes within a step has its whole share" {
    write_archive
    LANG=C.UTF-8 LC_ALL='' run -0 "${TOP[@]}" -a "$ARCHIVE" -S @00:19 -n 2 --table functions
    [[ $output =~ 00:20:00.*new:%1B\[2J線\ +75%.*00:21:00.*old:steady\ +100% && $output != *new:*new:* ]]
    run -0 "${TOP[@]}" -a "$ARCHIVE" -S @00:18 -t 7min -n 1 --table functions
    [[ $output =~ old:steady\ +70%.*new:[^\ ]*\ +30% ]]
}

@test "over several days, a time is the last night's, an outage is stepped over, and nothing is stale" {
    export ASAN_OPTIONS=detect_leaks=0 # libpcp leaks a table for each further archive
    write_archive
    printf 'global { time -> +48:00:00 }\nmetric hwperf.sample.function { delete }\n' >"$PRIVATE/rewrite"
    "$BINADM/pmlogrewrite" -c "$PRIVATE/rewrite" "$ARCHIVE" "$PRIVATE/later"
    run -0 "${TOP[@]}" -a "$ARCHIVE,$PRIVATE/later" -S @01:00 -n 1
    [[ $output == *' 2027-01-03 01:01:00 '* ]]
    run -0 "${TOP[@]}" -a "$ARCHIVE,$PRIVATE/later" -S 178min -n 5 --json --table functions
    jq -es 'map(.functions | length) == [1, 1, 0, 0, 0] and map(.dram[0].bytes_per_second) == [179e6, 180e6, null, 1e6, 2e6]' <<<"$output"

    terminal_open "${TOP[@]}" -a "$ARCHIVE,$PRIVATE/later" -S 179min
    has ' 2027-01-01 03:00:00 '
    press Right Right
    has ' 2027-01-03 00:01:00 '
    press Left
    has ' 2027-01-03 00:00:00 ' 'gap$'
    press Left
    has ' 2027-01-01 03:00:00 '
    press g 02:00 Enter
    has ' 2027-01-01 02:01:00 '
    terminal_quit
}

@test "NO_COLOR takes the colours away" {
    write_archive
    terminal_open env NO_COLOR= "${TOP[@]}" -a "$ARCHIVE" -S @01:39
    has 'gap$'
    [[ $(screen -e) == *$'\033[33m'* ]]
    terminal_open env NO_COLOR=1 "${TOP[@]}" -a "$ARCHIVE" -S @01:39
    has 'gap$'
    [[ ! $(screen -e) =~ $'\033'\[([0-9]+;)*3[0-7]m ]]
}

@test "a mistake is named" {
    refuses() {
        run "-$1" "${TOP[@]}" "${@:3}"
        [[ $output == *"$2"* ]]
    }
    pcp_start_pmcd
    refuses 1 'has no hwperf agent' -b
    refuses 2 "did you mean 'cpus'" --table cpu
    refuses 2 "unknown column 'speed'" --sort speed
    refuses 2 "'soon' is not an interval" -t soon
    refuses 2 'at least 1' -n 0
    refuses 2 'need -a' -S @03:00
    refuses 2 'not both' -a x -h y
    refuses 1 "$PRIVATE/none: " -a "$PRIVATE/none"
    pcp_start_logger "$PRIVATE/other" '100 msec' pmcd.pid
    pcp_stop "$LOGGER_PID"
    refuses 1 "none of hwperf's counters" -a "$PRIVATE/other"
    write_archive
    refuses 1 'two samples' -a "$ARCHIVE" -S @03:00
    pcp_stop "$PMCD_PID"
    refuses 1 "cannot reach this machine's pmcd" -b
}

@test "a workload that ran, but has no value of an event, has a gap in it and not a zero" {
    # The service keeps half a CPU busy with 100 faults a second, and its slice has as much again.
    # Its faults are withheld in minute 2, and it is gone from minute 4 on.
    /usr/bin/python3 - "$PRIVATE/withheld" <<'PYTHON'
import sys
from cpmapi import PM_SEM_INSTANT, PM_TYPE_DOUBLE
from pcp import pmi

log = pmi.pmiLogImport(sys.argv[1])
cgroups = log.pmiInDom(397, 13)
for item, name in enumerate(["time", "page_faults"]):
    log.pmiAddMetric("hwperf.rate.percgroup." + name, log.pmiID(397, 15, item), PM_TYPE_DOUBLE, cgroups,
                     PM_SEM_INSTANT, log.pmiUnits(0, 0, 0, 0, 0, 0))
log.pmiAddInstance(cgroups, "/a.slice", 1)
log.pmiAddInstance(cgroups, "/a.slice/b.service", 2)
for minute in range(5):
    log.pmiPutValue("hwperf.rate.percgroup.time", "/a.slice", "1" if minute < 4 else "0.5")
    log.pmiPutValue("hwperf.rate.percgroup.page_faults", "/a.slice", "200" if minute < 4 else "100")
    if minute < 4:
        log.pmiPutValue("hwperf.rate.percgroup.time", "/a.slice/b.service", "0.5")
    if minute in (0, 1, 3):
        log.pmiPutValue("hwperf.rate.percgroup.page_faults", "/a.slice/b.service", "100")
    log.pmiWrite(1798761600 + minute * 60, 0)
log.pmiEnd()
PYTHON
    faults() {
        "${TOP[@]}" -a "$PRIVATE/withheld" --json --table workloads --sort name "$@" |
            jq -cs 'map(.workloads | map(.page_faults_per_second))'
    }
    run -0 faults
    [[ $output == '[[100,100],[null,null],[100,100],[100]]' ]]
    run -0 faults -t 2min
    [[ $output == '[[null,null],[100,50]]' ]]
}
