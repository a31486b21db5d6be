#!/bin/bash
# Unwound stacks beside perf's: whether they agree, what they cost, and what recording them takes.
set -euo pipefail
# shellcheck source=qa/lib/pcp.bash
. "$(dirname "$0")/../lib/pcp.bash"
# shellcheck source=qa/sampling/sampling.bash
. "$PROJECT/qa/sampling/sampling.bash"
# shellcheck source=qa/bench/timing.bash
. "$PROJECT/qa/bench/timing.bash"

seconds=${BENCH_SECONDS:-60} # pmlogger's usual interval
frequency=${BENCH_FREQUENCY:-99}
pcp_prepare
trap pcp_down EXIT

restart() {
    pcp_down
    pcp_prepare
    sampling_up "$@"
}

# Keeps two CPUs busy with the three programs.
load_two_cpus() {
    local end=$((EPOCHSECONDS + seconds)) workers=() program
    for program in sqlite3 xz python3; do debian_work $program 0; done
    for _ in 1 2; do
        while ((EPOCHSECONDS < end)); do
            for program in sqlite3 xz python3; do debian_work $program 2; done
        done &
        workers+=($!)
    done
    wait "${workers[@]}"
}

# Both sample the whole machine during the same run. perf is spared build IDs and inlined functions.
beside_perf() {
    local recorder report plain theirs ours nanoseconds=0
    restart 'event = cpu-clock' "frequency = $frequency" 'stacks = yes'
    pcp_start_logger "$PRIVATE/archive" "$seconds seconds" hwperf.sample.profile
    cpu_time perf record -B -N -a --call-graph dwarf -e cpu-clock -F "$frequency" -o "$PRIVATE/data" sleep "$seconds" >"$PRIVATE/time" &
    recorder=$!
    load_two_cpus
    wait "$recorder"
    eventually 60 hwperf profile -a "$PRIVATE/archive"
    add_cpu_time_of "$PMCD_PID"
    add_cpu_time_of "$LOGGER_PID"
    pcp_stop "$LOGGER_PID" "$PMCD_PID"
    report=$(cpu_time hwperf profile -a "$PRIVATE/archive")
    ours=$((nanoseconds / 1000000))
    theirs=$(cpu_time perf report -i "$PRIVATE/data" --stdio --no-inline)
    plain=$(cpu_time perf report -i "$PRIVATE/data" --stdio)
    hwperf profile -a "$PRIVATE/archive" --by command -n 5
    echo "CPU time in ms: agent, pmcd and pmlogger $ours + hwperf profile $report; perf record $(<"$PRIVATE/time") + report $theirs;" \
        "ratio $(jq -n "($ours + $report) / ($(<"$PRIVATE/time") + $theirs) * 100 | round / 100")"
    echo "With perf report's own defaults, which take $plain: $(jq -n "($ours + $report) / ($(<"$PRIVATE/time") + $plain) * 100 | round / 100")"
    hwperf profile -a "$PRIVATE/archive" | sed -n '1s/.* in \([0-9.]*\) s,.*/\1/p' |
        awk -v bytes="$(stat -c %s "$PRIVATE/archive.0")" '{ printf "The archive, at this interval: %.1f MB a day\n", bytes * 86400 / $1 / 1e6 }'
}

formats() {
    local form
    for form in --inclusive --folded --svg --pprof; do
        timed "hwperf profile $form: $1" hwperf profile -a "$2" "$form"
    done
}

# The archive's minute, over and over.
longer_archive() {
    local copy
    for ((copy = 0; copy < $1; copy++)); do
        echo "global { time -> +$(date -ud "@$((copy * 2 * seconds))" +%T) }" >"$PRIVATE/later"
        "$BINADM/pmlogrewrite" -c "$PRIVATE/later" "$PRIVATE/archive" "$PRIVATE/copy$copy"
        echo "$PRIVATE/copy$copy"
    done | paste -s -d ,
}

agreement() {
    local known whole
    restart 'event = cpu-clock:u' 'frequency = 499' 'stacks = yes' 'instances = 100000'
    for program in sqlite3 xz python3; do
        read -r known whole < <(agreement_with_perf $program 10)
        echo "$program: perf saw every call of $known% of our stacks; $whole% are whole"
    done
}

echo "Profiles: cpu-clock at $frequency Hz with unwound stacks, for $seconds s"
beside_perf
formats "$seconds s" "$PRIVATE/archive"
timed "perf report" perf report -i "$PRIVATE/data" --stdio --no-inline
timed "perf script, which flame graphs begin with" perf script -i "$PRIVATE/data" --no-inline
formats "60 times that" "$(longer_archive 60)"
agreement
