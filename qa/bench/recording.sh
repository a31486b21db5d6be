#!/bin/bash
# pmlogger and pmproxy's /metrics on 500 cgroups and on 5,000, of which 200 run. The rival is PCP's
# own agent for cgroups, with as many values. Sixteen more events stand in for the analysis presets.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=qa/lib/pcp.bash
. qa/lib/pcp.bash
# shellcheck source=qa/lib/clients.bash
. qa/lib/clients.bash
# shellcheck source=qa/bench/crowd.bash
. qa/bench/crowd.bash
# shellcheck source=qa/bench/timing.bash
. qa/bench/timing.bash

SAMPLES=20

# logged LABEL METRIC...: the CPU time of pmcd, its agents and pmlogger for a sample.
logged() {
    local before logger TIMEFORMAT='%3U + %3S'
    mapfile -t servers < <(descendants "$PMCD_PID")
    rm -f "$PRIVATE"/archive.*
    echo "log mandatory on 250msec { ${*:2} }" >"$PRIVATE/logger.conf"
    before=$(nanoseconds_used "${servers[@]}")
    logger=$({ time pmlogger -s $SAMPLES -c "$PRIVATE/logger.conf" -l "$PRIVATE/logger.log" "$PRIVATE/archive"; } 2>&1)
    printf '  %-52s %9.1f ms\n' "$1" \
        "$(jq -n "(($(nanoseconds_used "${servers[@]}") - $before) / 1e6 + ($logger) * 1e3) / $SAMPLES")"
}

# through_both LABEL METRIC...
through_both() {
    local IFS=,
    timed "/metrics: $1" curl -sf "$PROXY/metrics?names=${*:2}"
    unset IFS
    logged "CPU time for a logged sample: $1" "${@:2}"
}

pcp_prepare
trap 'pcp_down; crowd_remove' EXIT
for count in ${COUNTS:-500 5000}; do
    echo "Recording $count cgroups"
    crowd_grow "$count" 200
    { printf '%s\n' '[agent]' 'presets = software cgroups' '[cgroups]' "limit = $((count + 100))" '[events]' &&
        seq -f 'e%g = major-faults:u' 16; } | configure
    [[ -v PMCD_PID ]] || { pcp_up && add_stock_agents && pcp_start_proxy; }
    eventually 60 value_is hwperf.percgroup.e16 "/$CROWD/$((count - 1)).slice" 0
    through_both "3 metrics" hwperf.percgroup.{time,page_faults,context_switches}
    through_both "3 of PCP's" cgroup.cpu.stat.{usage,user,system}
    through_both "19 metrics" hwperf.percgroup.{time,page_faults,context_switches,e{1..16}}
    echo "  private memory of the agent's processes: $(for pid in $(descendants "$(agent_pid)"); do cat "/proc/$pid/smaps_rollup"; done |
        awk '/^Pss_Anon/ { sum += $2 } END { printf "%.1f MiB", sum / 1024 }')"
done
