#!/bin/bash
# pmlogger and pmproxy's /metrics on 500 cgroups and on 5,000, of which 200 run. Beside them is the
# floor, with as many values. Sixteen more events stand in for the analysis presets.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=qa/bench/rivals.bash
. qa/bench/rivals.bash
# shellcheck source=qa/bench/crowd.bash
. qa/bench/crowd.bash
# shellcheck source=qa/bench/timing.bash
. qa/bench/timing.bash

SAMPLES=20

# logged LABEL METRIC...: the CPU time of pmcd, its agents and pmlogger for a sample.
logged() {
    local before own logger TIMEFORMAT='%3U + %3S'
    mapfile -t servers < <(descendants "$PMCD_PID")
    rm -f "$PRIVATE"/archive.*
    echo "log mandatory on 250msec { ${*:2} }" >"$PRIVATE/logger.conf"
    mapfile -t agent < <(descendants "$(agent_pid)")
    before=$(nanoseconds_used "${servers[@]}") own=$(nanoseconds_used "${agent[@]}")
    logger=$({ time pmlogger -s $SAMPLES -c "$PRIVATE/logger.conf" -l "$PRIVATE/logger.log" "$PRIVATE/archive"; } 2>&1)
    printf '  %-52s %9.1f ms, of which hwperf has %.1f\n' "$1" \
        "$(jq -n "(($(nanoseconds_used "${servers[@]}") - $before) / 1e6 + ($logger) * 1e3) / $SAMPLES")" \
        "$(jq -n "($(nanoseconds_used "${agent[@]}") - $own) / 1e6 / $SAMPLES")"
}

# through_both LABEL METRIC...
through_both() {
    timed "/metrics: $1" curl -sf "$PROXY/metrics?names=$(tr ' ' , <<<"${*:2}")"
    logged "CPU time for a logged sample: $1" "${@:2}"
}

trap 'pcp_down; crowd_remove' EXIT
for count in ${COUNTS:-500 5000}; do
    echo "Recording $count cgroups"
    pcp_prepare
    crowd_grow "$count" 200
    { printf '%s\n' '[agent]' 'presets = software cgroups' '[cgroups]' "limit = $((count + 100))" '[events]' &&
        seq -f 'e%g = major-faults:u' 16; } | configure
    add_floor 19 "$count"
    pcp_up
    pcp_start_proxy
    eventually 60 value_is hwperf.percgroup.e16 "/$CROWD/$((count - 1)).slice" 0
    through_both "3 metrics" hwperf.percgroup.{time,page_faults,context_switches}
    through_both "the floor's 3" floor.e{0..2}
    through_both "19 metrics" hwperf.percgroup.{time,page_faults,context_switches,e{1..16}}
    through_both "the floor's 19" floor.e{0..18}
    echo "  private memory of the agent's processes: $(for pid in "${agent[@]}"; do cat "/proc/$pid/smaps_rollup"; done |
        awk '/^Pss_Anon/ { sum += $2 } END { printf "%.1f MiB", sum / 1024 }')"
    pcp_down
    crowd_remove
done
