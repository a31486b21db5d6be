#!/bin/bash
# How cost grows with the number of CPUs. Emulated times are worth only their ratios.
cd "$(dirname "$0")/../.." || exit
if ! grep -qsx labpmu-guest /sys/class/dmi/id/product_name; then
    for cores in 4 32; do
        qa/lab/run-guest --platform skx --cores $cores --timeout 900 qa/bench/lab.sh || exit
    done
    qa/lab/run-guest --platform skx --sockets 4 --cores 32 --timeout 1800 qa/bench/lab.sh crowded
    exit
fi
# shellcheck source=qa/bench/rivals.bash
. qa/bench/rivals.bash
cpus=$(nproc)
ulimit -n 100000
taskset -p 1 $$ >/dev/null

cross_cpu_reads() {
    echo >/sys/kernel/tracing/trace
    fetches -n 10 "$@" >/dev/null
    echo $(($(grep -v '\[000\]' /sys/kernel/tracing/trace | grep -c 'reads:') / 10))
}

# Every CPU's timer rotates the events. Is it the agent that is then slow, or the whole emulator?
crowded() {
    local TIMEFORMAT='%1R s' result
    PMCD_OPTIONS=(-q 300 -t 300)
    export PMCD_REQUEST_TIMEOUT=300 PMCD_CONNECT_TIMEOUT=300
    echo "  starting a program, with no counters: $({ time sleep 0; } 2>&1)"
    perf stat -a -x , -I 1000 --interval-count 4 -o /tmp/perf -e "$(seq -s , -f r%g 11 42)" &
    eventually 600 grep -q '^ *[0-9]' /tmp/perf
    echo "  and beside perf stat of 32 events: $({ time sleep 0; } 2>&1)"
    wait $!
    echo "  perf's readings, asked for each second, at: $(awk -F , '/r11/ { printf "%.1f ", $1 }' /tmp/perf)s"
    { printf '[agent]\npresets = none\n[events]\n' && seq 11 42 | sed 's/.*/e& = r&/'; } | configure
    pcp_up || eventually 600 agent_answers
    eventually 600 value_is hwperf.event.state e42 0
    echo "  starting a program beside hwperf's: $({ time sleep 0; } 2>&1)"
    result=$(fetches -n 5 hwperf.all.e{11..42})
    echo "  a fetch of all of them: $(awk '{ printf "%.1f", $2 / 1e6 }' <<<"$result") s"
}

echo "In the lab, with $cpus CPUs"
pcp_prepare
if [[ ${1:-} == crowded ]]; then
    crowded
    pcp_down
    exit
fi
printf '[agent]\npresets = none\n[events]\na = r11\nb = r12\nc = r13\nd = r14\n' | configure
rivals_up perf perf__ <<<$'perf::CYCLES\nperf::INSTRUCTIONS\nperf::CACHE-MISSES\nperf::BRANCH-MISSES'
eventually 60 value_is hwperf.event.state d 0
mount -t tracefs none /sys/kernel/tracing
echo 'p:reads __perf_event_read' >/sys/kernel/tracing/kprobe_events
echo 1 >/sys/kernel/tracing/events/kprobes/reads/enable
# Only a group that is on the hardware costs an interrupt, so each agent gets it to itself.
theirs=$(hwperf pause -- bash -c "$(declare -f cross_cpu_reads); cross_cpu_reads ${THEIR_METRICS[*]}")
kill "$THEIRS"
eventually 60 value_is hwperf.event.state d 0
sleep 3 # the agent reads new groups once by itself
echo "  interrupts for a fetch of 4 events: hwperf $(cross_cpu_reads hwperf.percpu.{a,b,c,d}), perfevent $theirs"
echo 0 >/sys/kernel/tracing/events/kprobes/reads/enable
pcp_down

pcp_prepare
{ printf '[agent]\npresets = none\n[events]\n' && seq -f 'e%g = major-faults:u' 32; } | configure
pcp_up
eventually 120 value_is hwperf.event.state e32 0
awk -v agent="$(agent_pid)" 'BEGIN {
    "cat /proc/" agent "/stat /proc/$(pgrep -P " agent ")/stat | tr \"\\n\" \" \"" | getline
    printf "  CPU time from start to 32 events counting: %d ms\n", ($14 + $15 + $66 + $67 + $68 + $69) * 10 }'
fetches -n 100 hwperf.percpu.e{1..32} | awk '{ printf "  a value in a fetch of 32 events: %.1f us\n", $2 / $1 }'
profile_fetches "$(agent_pid)" $((20000 / cpus)) hwperf.percpu.e{1..32}
pcp_down
