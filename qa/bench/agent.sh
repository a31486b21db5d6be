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
    sort -n | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

# race TITLE FUNCTION: times FUNCTION ours and FUNCTION theirs in turn.
race() {
    for _ in {1..15}; do
        echo "$(microseconds "$2" ours) $(microseconds "$2" theirs)"
    done >"$PRIVATE/times"
    awk -v title="$1" -v ours="$(cut -d ' ' -f 1 "$PRIVATE/times" | median)" \
        -v theirs="$(cut -d ' ' -f 2 "$PRIVATE/times" | median)" \
        'BEGIN { printf "%-28s %9.1f ms %9.1f ms %6.1fx\n", title, ours / 1e3, theirs / 1e3, theirs / ours }'
}

metrics_of() {
    [[ $1 == ours ]] && metrics=("${OUR_METRICS[@]}") || metrics=("${THEIR_METRICS[@]}")
}

describe_all() {
    metrics_of "$1"
    pminfo -dfTl "${metrics[@]}" 2>&1
}

scrape() {
    curl -sf "$PROXY/metrics?names=$([[ $1 == ours ]] && echo hwperf.percpu || echo perfevent.hwcounters)"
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
    if ((count == 32 || count == 1000)); then
        pcp_start_proxy
        race "  pminfo -dfTl of them" describe_all
        race "  pmproxy's /metrics" scrape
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
race "listing every event" list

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

pcp_prepare
pcp_up
presets=(none core software)
for _ in {1..15}; do
    for preset in "${presets[@]}"; do
        printf '[agent]\npresets = %s\n' "$preset" | configure
        sleep 0.3
        switch_time >>"$PRIVATE/$preset"
    done
done
printf '\n%-28s %12s\n' "perf bench sched pipe" "round trip"
for preset in "${presets[@]}"; do
    awk -v preset="$preset" -v time="$(median <"$PRIVATE/$preset")" -v base="$(median <"$PRIVATE/none")" \
        'BEGIN { printf "%-28s %9d ns %+6.1f%%\n", "presets = " preset, time, (time / base - 1) * 100 }'
done
