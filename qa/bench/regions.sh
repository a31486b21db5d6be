#!/bin/bash
# What libhwperf costs an application, what `hwperf report` takes, and how regions scale in pmcd.
set -euo pipefail
# shellcheck source=qa/lib/pcp.bash
. "$(dirname "$0")/../lib/pcp.bash"
# shellcheck source=qa/bench/timing.bash
. "$PROJECT/qa/bench/timing.bash"

tool=$PROJECT/build/bench/regions
events='page-faults context-switches cpu-migrations task-clock'

# The ranks of a job, each with 20 regions, as libhwperf and as PAPI report them.
ranks() {
    local rank
    mkdir "papi$1"
    for ((rank = 0; rank < $1; rank++)); do
        PMIX_NAMESPACE=job OMPI_COMM_WORLD_RANK=$rank OMPI_COMM_WORLD_SIZE=$1 HWPERF_REPORT=ranks$1/ "$tool" fill 20 20
        cp rival/papi_hl_output/* "papi$1/$(printf rank_%06d.json "$rank")"
    done
    for form in --inclusive --ranks --tree --json; do
        timed "report $form: $1 ranks" hwperf report "$form" "ranks$1"
    done
    (($1 > 1000)) || timed "papi_hl_output_writer: $1 ranks" papi_hl_output_writer --source "papi$1" --format json --type summary
}

pcp_prepare
trap pcp_down EXIT
cd "$PRIVATE"
export HWPERF_SOCKET=none HWPERF_EVENTS=$events
export PAPI_EVENTS=perf::PAGE-FAULTS,perf::CONTEXT-SWITCHES,perf::CPU-MIGRATIONS,perf::TASK-CLOCK

echo "Regions: a begin and an end, with four software events"
PAPI_OUTPUT_DIRECTORY=$PRIVATE "$tool" pairs
grep -rq CPU-MIGRATIONS papi_hl_output || { echo "PAPI did not count the events" >&2 && exit 1; }
echo "Regions: the same with time only"
HWPERF_EVENTS=none "$tool" pairs

echo "Regions: whole runs, and hwperf report on what they wrote"
HWPERF_REPORT=small timed "run: 10 regions" "$tool" fill 10 1000
HWPERF_REPORT=large timed "run: 10,000 regions" "$tool" fill 10000 10000
HWPERF_REPORT=calls.gz HWPERF_KEEP_CALLS=1 HWPERF_SAMPLE=cpu-clock@50000 \
    timed "run: 200,000 kept calls, sampled, gzip" "$tool" fill 1000 200000
for form in --inclusive --csv --json; do
    timed "report $form: 10 regions" hwperf report "$form" small
    timed "report $form: 10,000 regions" hwperf report "$form" large
    timed "report $form: 1,000 sampled regions" hwperf report "$form" calls.gz
    timed "report $form --calls: 200,000 calls" hwperf report "$form" --calls calls.gz
done

mkdir rival
PAPI_OUTPUT_DIRECTORY=$PRIVATE/rival "$tool" papi 20
for count in 100 1000 10000; do ranks $count; done

echo "Regions: through pmcd, from a running application"
unset HWPERF_SOCKET
pcp_up
# Instances stay, so each application's names take in those of the one before.
for regions in 1000 10000; do
    pcp_spawn "$tool" fill "$regions" "$regions" hold
    eventually 30 pmval -r -s 1 -i "$(id -un)/regions/algorithm$((regions - 1))" hwperf.region.calls
    for metric in calls exclusive.page_faults other.exclusive; do
        printf '  %-52s %9s ns a value\n' "$regions regions: $metric" "$("$tool" fetch "hwperf.region.$metric")"
    done
    timed "$regions regions: pminfo -f, one metric" pminfo -f hwperf.region.calls
    pcp_stop "${STARTED[-1]}"
done
