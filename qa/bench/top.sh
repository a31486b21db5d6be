#!/bin/bash
# hwperf top on 200 cgroups and on 2,000. Live, its CPU time with the agent's is set
# beside perf stat's for the same events. On an archive of a day's samples, pmrep is the rival.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=qa/lib/pcp.bash
. qa/lib/pcp.bash
# shellcheck source=qa/lib/clients.bash
. qa/lib/clients.bash
# shellcheck source=qa/lib/terminal.bash
. qa/lib/terminal.bash
# shellcheck source=qa/bench/crowd.bash
. qa/bench/crowd.bash
# shellcheck source=qa/bench/timing.bash
. qa/bench/timing.bash

SPAN=${SPAN:-20}
SAMPLES=1440 # a day's, at pmlogger's usual interval

# milliseconds_a_second PID...
milliseconds_a_second() {
    local before
    before=$(nanoseconds_used "$@")
    sleep "$SPAN"
    jq -n "($(nanoseconds_used "$@") - $before) / 1e4 / $SPAN | round / 100"
}

# settings PRESETS
settings() {
    printf '%s\n' '[agent]' "presets = $1" '[cgroups]' "limit = $((CROWD_SIZE + 100))" | configure
}

live() {
    local ours all theirs
    terminal_open hwperf top -t 1 --table workloads
    eventually 60 screen_has " of $((CROWD_SIZE / 100))[0-9][0-9]"
    # shellcheck disable=SC2046 # one word for each process
    milliseconds_a_second "$(terminal_program)" $(descendants "$PMCD_PID") >"$PRIVATE/all" &
    # shellcheck disable=SC2046
    ours=$(milliseconds_a_second "$(terminal_program)" $(descendants "$(agent_pid)"))
    wait $!
    all=$(<"$PRIVATE/all")
    terminal_quit
    eventually 30 value_is hwperf.source.state cgroups 2

    pcp_spawn perf stat -a -I 1000 -o /dev/null -e cpu-clock,page-faults,context-switches \
        --for-each-cgroup "$(seq -s , -f "$CROWD/%g.slice" 0 $((CROWD_SIZE - 1)))"
    sleep $((3 + CROWD_SIZE / 200))
    theirs=$(milliseconds_a_second $!)
    pcp_stop $!
    printf '  CPU time in each second: perf stat -I %s ms; top and the agent %s ms, %.1fx; with pmcd and its other agents %s ms, %.1fx\n' \
        "$theirs" "$ours" "$(jq -n "$theirs / $ours")" "$all" "$(jq -n "$theirs / $all")"
}

# The samples come 20 ms apart, but are as many and as large as a day's.
replay() {
    local archive=$PRIVATE/day$CROWD_SIZE
    settings 'software cgroups'
    eventually 30 value_is hwperf.cgroup.alive "/$CROWD/0.slice" 1
    pmlogger -t 20msec -T "$((SAMPLES * 20))msec" -l "$archive.log" "$archive" \
        <<<"log mandatory on default { $(grep -ho $'^\thwperf[a-z._]*' pcp/pmlogconf/{summary,workloads} | sort -u | xargs) }"
    timed "archive: a screen" hwperf top -a "$archive" --table workloads -n 1 -b
    timed "  pmrep :hwperf-workloads" pmrep -a "$archive" -t 20msec -s 3 :hwperf-workloads
    timed "archive: the whole day as one step" hwperf top -a "$archive" --table workloads -t 1d -b
    timed "  pmlogsummary" pmlogsummary "$archive" hwperf.percgroup
    timed "archive: each sample" hwperf top -a "$archive" --table workloads --rows 15 -b
    timed "  pmrep :hwperf-workloads" pmrep -a "$archive" -t 20msec :hwperf-workloads
}

pcp_prepare
clients_prepare
trap 'terminal_close; pcp_down; crowd_remove' EXIT
ulimit -n "$(ulimit -Hn)"
for count in ${COUNTS:-200 2000}; do
    echo "hwperf top, with $count cgroups"
    crowd_grow "$count"
    settings software
    [[ -v PMCD_PID ]] || { pcp_up && add_stock_agents; }
    for part in ${PARTS:-live replay}; do
        case $part in
        live) live ;;
        replay) replay ;;
        esac
    done
done
