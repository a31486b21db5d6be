#!/bin/bash
# The CPU time of watching 200 cgroups each second: hwperf top with pmcd and every agent process,
# beside perf stat for the same events. It makes cgroups below one new folder, and removes them.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=qa/lib/pcp.bash
. qa/lib/pcp.bash
# shellcheck source=qa/lib/clients.bash
. qa/lib/clients.bash
# shellcheck source=qa/lib/terminal.bash
. qa/lib/terminal.bash

SPAN=${SPAN:-20}
root=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)
slice=hwperf-bench-$$.slice

finish() {
    terminal_close
    pcp_down
    find "$root/$slice" -depth -type d -delete
}

descendants() {
    local child
    echo "$1"
    for child in $(pgrep -P "$1"); do descendants "$child"; done
}

# milliseconds_a_second PID...: of CPU time, over all their threads.
milliseconds_a_second() {
    local pid before files=()
    for pid; do files+=("/proc/$pid"/task/*/schedstat); done
    used() { cat "${files[@]}" | awk '{ sum += $1 } END { printf "%.0f\n", sum }'; }
    before=$(used)
    sleep "$SPAN"
    awk -v span="$SPAN" -v before="$before" '{ printf "%.2f", ($1 - before) / 1e6 / span }' < <(used)
}

pcp_prepare
mkdir "$root/$slice"
trap finish EXIT
printf '%-8s %28s %22s\n' '' 'ms of CPU time each second' ''
printf '%-8s %14s %13s %8s\n' cgroups 'hwperf top' 'perf stat -I' ratio
made=0
for count in ${COUNTS:-200 2000}; do
    for (( ; made < count; made++)); do
        mkdir "$root/$slice/$made.slice"
        # Each works for a moment in every second, so that each has a row.
        # shellcheck disable=SC2016 # for the inner shell
        pcp_spawn bash -c 'echo $$ >"$0/cgroup.procs"; exec 3<> <(:); while :; do read -rt 0.9 -u 3; done' \
            "$root/$slice/$made.slice"
    done
    printf '%s\n' '[agent]' 'presets = software' '[cgroups]' "limit = $((count + 100))" | configure
    [[ -v PMCD_PID ]] || { pcp_up && add_stock_agents; }
    terminal_open hwperf top -t 1 --table workloads
    eventually 60 screen_has " of $((count / 100))[0-9][0-9]"
    # shellcheck disable=SC2046 # one word for each process
    ours=$(milliseconds_a_second "$(terminal_program)" $(descendants "$PMCD_PID"))
    terminal_quit
    eventually 30 value_is hwperf.source.state cgroups 2

    ulimit -n "$(ulimit -Hn)"
    pcp_spawn perf stat -a -I 1000 -o /dev/null -e cpu-clock,page-faults,context-switches \
        --for-each-cgroup "$(seq -s , -f "$slice/%g.slice" 0 $((count - 1)))"
    sleep $((3 + count / 200))
    theirs=$(milliseconds_a_second $!)
    pcp_stop $!
    printf '%-8d %14s %13s %7.1fx\n' "$count" "$ours" "$theirs" "$(jq -n "$theirs / $ours")"
done
