#!/bin/bash
# The agent beside perfevent and the floor, through each interface that users call.
set -euo pipefail
# shellcheck source=qa/bench/rivals.bash
. "$(dirname "$0")/rivals.bash"
trap pcp_down EXIT
ulimit -n "$(ulimit -Hn)"

microseconds() {
    local began=${EPOCHREALTIME//[.,]/}
    "$@" >/dev/null
    echo $((${EPOCHREALTIME//[.,]/} - began))
}

median() {
    sort -g | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

# race TITLE FUNCTION ours theirs [floor]: times FUNCTION for each of those in turn.
race() {
    local who
    rm -f "$PRIVATE"/times.*
    for _ in {1..15}; do
        for who in "${@:3}"; do microseconds "$2" "$who" >>"$PRIVATE/times.$who"; done
    done
    for who in "${@:3}"; do median <"$PRIVATE/times.$who"; done | xargs | awk -v title="$1" '{
        printf "%-28s %9.1f ms %9.1f ms %6.1fx", title, $1 / 1e3, $2 / 1e3, $2 / $1
        if (NF > 2) printf " %9.1f ms %6.2fx", $3 / 1e3, $1 / $3
        print "" }'
}

metrics_of() {
    case $1 in
    ours) metrics=("${OUR_METRICS[@]}") subtree=hwperf.percpu ;;
    theirs) metrics=("${THEIR_METRICS[@]}") subtree=perfevent.hwcounters ;;
    floor) metrics=("${FLOOR_METRICS[@]}") subtree=floor ;;
    esac
}

describe_all() {
    metrics_of "$1"
    pminfo -dfTl "${metrics[@]}" 2>&1
}

scrape() {
    metrics_of "$1"
    curl -sf "$PROXY/metrics?names=$subtree"
}

# The agent's CPU time for 100 samples.
logging_cost() {
    local before
    metrics_of "$1"
    echo "log mandatory on 5 msec { ${metrics[*]} }" >"$PRIVATE/logger.conf"
    before=$(cut -d ' ' -f 1 "/proc/$2/schedstat")
    pmlogger -s 100 -c "$PRIVATE/logger.conf" -l "$PRIVATE/logger.log" "$PRIVATE/$1"
    echo $(($(cut -d ' ' -f 1 "/proc/$2/schedstat") - before))
}

alone() {
    for _ in {1..7}; do microseconds "${@:2}"; done | median |
        awk -v title="$1" '{ printf "%-28s %9.1f ms\n", title, $1 / 1e3 }'
}

reload() {
    local name=added$SRANDOM
    { cat "$CONF" && echo "$name = cs"; } | configure
    until [[ $(pminfo -f "hwperf.all.$name" 2>&1) == *" value "* ]]; do :; done
}

compare_heading "Median of"
for count in 32 100 128 1000; do
    rivals_with $count
    FETCHES=$((count < 1000 ? 5000 : 500)) compare "fetch of $count events" \
        "${OUR_METRICS[@]}" + "${THEIR_METRICS[@]}" + floor
    ((count != 128)) || compare "fetch of 1 event of 128" "${OUR_METRICS[0]}" + "${THEIR_METRICS[0]}" + floor.e0
    ((count != 128)) || profile_fetches "$OURS" 20000 "${OUR_METRICS[@]}"
    if ((count == 32 || count == 1000)); then
        pcp_start_proxy
        race "  pminfo -dfTl of them" describe_all ours theirs floor
        race "  pmproxy's /metrics" scrape ours theirs floor
        awk -v ours="$(logging_cost ours "$OURS")" -v theirs="$(logging_cost theirs "$THEIRS")" 'BEGIN {
            printf "%-28s %9.1f ms %9.1f ms %6.1fx\n", "  CPU for 100 logged samples", ours / 1e6,
                theirs / 1e6, theirs / ours }'
        alone "  pminfo -dfTl hwperf" pminfo -dfTl hwperf
        alone "  hwperf check" hwperf check
        alone "  from saving to a value" reload
    fi
    pcp_down
done

pcp_prepare
list() {
    if [[ $1 == ours ]]; then hwperf list; else perf list; fi
}
printf '\n%-28s %12s %12s\n' "" hwperf "perf"
race "listing every event" list ours theirs

sum_of() {
    local field=$1 file=$2 pid
    for pid in "${@:3}"; do cat /proc/"$pid"/task/*/"$file"; done |
        awk -v field="$field" '$1 ~ field { sum += $2 } END { print sum }'
}

rivals_up perf <<<$'perf::CONTEXT-SWITCHES\nperf::CPU-MIGRATIONS\nperf::PAGE-FAULTS'
pminfo -f hwperf perfevent >/dev/null
mapfile -t processes < <(pgrep -f -- "-l $AGENT_LOG")
printf '\n%-28s %12s %12s\n' "With the defaults" hwperf perfevent
printf '%-28s %8d KiB %8d KiB\n' "private memory (Pss_Anon)" \
    "$(for pid in "${processes[@]}"; do awk '/^Pss_Anon/ { print $2 }' "/proc/$pid/smaps_rollup"; done |
        awk '{ sum += $1 } END { print sum }')" "$(awk '/^Pss_Anon/ { print $2 }' "/proc/$THEIRS/smaps_rollup")"
sleep 1
ours=$(sum_of ctxt status "${processes[@]}") theirs=$(sum_of ctxt status "$THEIRS")
sleep 5
printf '%-28s %12d %12d\n' "wake-ups in 5 idle seconds" $(($(sum_of ctxt status "${processes[@]}") - ours)) \
    $(($(sum_of ctxt status "$THEIRS") - theirs))
pcp_down

# Two processes that do nothing but switch to each other, on one CPU.
switch_time() {
    taskset -c 0 perf bench sched pipe -l 100000 | awk '/usecs\/op/ { printf "%d\n", $1 * 1000 }'
}

times=$(mktemp)
for _ in {1..25}; do
    pcp_prepare
    without=$(switch_time)
    pcp_up
    echo "$without $(switch_time)"
    pcp_down
done >"$times"
printf '\n%-28s %12s\n' "perf bench sched pipe" "round trip"
column=0
for title in "no agent" "the defaults"; do
    column=$((column + 1))
    printf '%-28s %9d ns %+6.1f%%\n' "$title" "$(cut -d ' ' -f $column "$times" | median)" \
        "$(awk -v column=$column '{ print ($column / $1 - 1) * 100 }' "$times" | median)"
done
rm "$times"
