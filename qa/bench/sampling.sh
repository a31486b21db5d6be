#!/bin/bash
# What sampling costs beside perf, and how long fetches take beside a huge file and many functions.
set -euo pipefail
# shellcheck source=qa/lib/pcp.bash
. "$(dirname "$0")/../lib/pcp.bash"
# shellcheck source=qa/sampling/sampling.bash
. "$PROJECT/qa/sampling/sampling.bash"

timer=$PROJECT/build/bench/sampling
seconds=10
frequency=$((200000 / seconds / $(nproc)))
work=$(mktemp -d)
chmod 755 "$work" # or its programs would have no names
pcp_prepare
trap 'pcp_down; rm -rf "$work"' EXIT

restart() {
    pcp_down
    pcp_prepare
    sampling_up "$@"
}

# Each workload keeps one CPU busy until it is ended.
one_program() {
    "$HOT" split 50 deep 50 library 20 faults 10000
}

a_build() {
    gcc -O2 -D_GNU_SOURCE -c -o /dev/null "$PROJECT/qa/sampling/hot.c"
}

on_every_cpu() {
    local end=$((${EPOCHREALTIME/[.,]/} + seconds * 1000000)) workers=()
    for _ in $(seq "$(nproc)"); do
        while ((${EPOCHREALTIME/[.,]/} < end)); do "$1"; done &
        workers+=($!)
    done
    wait "${workers[@]}"
}

beside_perf() {
    local samples ours report record recorder nanoseconds=0
    restart 'event = cpu-clock' "frequency = $frequency" 'stacks = frame-pointers'
    on_every_cpu "$1"
    report=$(cpu_time pminfo -f hwperf.sample.{function,command,stack})
    samples=$(value hwperf.sample.count)
    add_cpu_time_of "$PMCD_PID"
    ours=$((nanoseconds / 1000000))
    printf '%-12s hwperf %7d samples, %d lost: agent and pmcd %d + pminfo %d ms\n' "$1" "$samples" \
        "$(value hwperf.sample.lost)" "$ours" "$report"
    ours=$(((ours + report) * 200000 / samples))
    pcp_stop "$PMCD_PID"

    # perf is spared its search for build IDs and for inlined functions.
    cpu_time perf record -B -N -a -g -e cpu-clock -F "$frequency" -o "$work/data" sleep $seconds >"$work/time" &
    recorder=$!
    on_every_cpu "$1"
    wait "$recorder"
    record=$(<"$work/time")
    samples=$(perf report -i "$work/data" --stats | awk '/SAMPLE events/ && !seen++ { print $3 }')
    for options in '' '--no-children -g folded'; do
        # shellcheck disable=SC2086 # the options are words
        report=$(cpu_time perf report -i "$work/data" --stdio --no-inline $options)
        awk -v ours=$ours -v record="$record" -v report="$report" -v samples="$samples" -v options="$options" 'BEGIN {
            printf "%-12s perf   %7d samples: record %d + report %d ms; for each sample %.1fx ours %s\n",
                "", samples, record, report, (record + report) * 200000 / samples / ours, options }'
    done
}

# assemble FILE FUNCTIONS NAME_LENGTH PADDING CALLED: a program that calls its first CALLED
# functions, each of which causes a page fault. This part of the benchmark is for x86-64.
assemble() {
    awk -v count="$2" -v width="$3" -v padding="$4" -v called="$5" 'BEGIN {
        print ".globl main\n.text\nmain:"
        for (i = 0; i < called; i++) printf "call f%0*d\n", width, i
        print "xor %eax, %eax\nret"
        for (i = 0; i < count; i++) {
            name = sprintf("f%0*d", width, i)
            printf "%s:\nmovb $1, pages+%d(%%rip)\nret\n.size %s, 8\n", name, i % called * 4096, name
        }
        printf ".fill %d\n.lcomm pages, %d\n", padding, called * 4096
    }' | gcc -x assembler -Wl,-z,noexecstack -o "$1" -
}

beside_a_huge_file() {
    local fetches median p99 longest
    assemble "$work/huge" 1000000 200 280000000 100
    restart 'event = page-faults:u' 'period = 1' 'instances = 100000'
    "$timer" hwperf.sample.function 100000 2000 >"$work/times" &
    "$work/huge"
    eventually 60 weighs_at_least function 'huge:f.*' 1
    kill $! && wait $!
    read -r fetches _ median p99 longest <"$work/times"
    echo "While a file of $(($(stat -c %s "$work/huge") / 1000000)) MB with 1,000,000 symbols is read:" \
        "$fetches fetches, median $median us, p99 $p99 us, longest $longest us"
}

with_functions() {
    local values median
    assemble "$work/many" "$1" 30 0 "$1"
    restart 'event = page-faults:u' 'period = 1' "instances = $1" 'buffer = 1024'
    "$work/many"
    eventually 20 weighs_at_least command many "$1"
    read -r _ values median _ < <("$timer" hwperf.sample.function 1000 0)
    printf '%6d functions: median fetch %6d us, %4d ns for each value\n' "$values" "$median" \
        $((median * 1000 / values))
}

echo "Sampling: CPU time for cpu-clock with frame-pointer stacks, at $frequency Hz on every CPU for $seconds s"
beside_perf one_program
beside_perf a_build
beside_a_huge_file
with_functions 1000
with_functions 10000
