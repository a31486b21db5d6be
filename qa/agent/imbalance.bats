#!/usr/bin/env bats
# hwperf report: the spread over ranks and threads, and the call tree.
load common
load ../library/library

# rank RANK TENTHS...: a report with a thread for each time in the region "solve".
rank() {
    local sum=0 thread=0 tenths
    printf '%s\n' 'hwperf-report 1' 'info run job' "info rank $1" "info pid 10$1" 'info host node'
    for tenths in "${@:2}"; do sum=$((sum + tenths)); done
    echo "region solve $(($# - 1)) 0 ${sum}00000000 ${sum}00000000"
    for tenths in "${@:2}"; do
        echo "path 1 $1$((++thread)) 0 1 - ${tenths}00000000 ${tenths}00000000"
    done
    echo end
}

@test "the spread names the slow rank, also in reports that have no threads" {
    { rank 0 1 && rank 1 1 && rank 2 7 && rank 3 1; } >report
    hwperf report report | grep -E '^ +4 +processes +0.100000 +0.250000 +0.700000 +180.00 +2 +102 +21  solve$'
    hwperf report --csv --spread <(grep -v ^path report) |
        grep -x 'solve,4,processes,100000000,250000000,700000000,180.000000,2,102,'
    says '0 1,1 1,2 7,3 1' '[.by_process[] | "\(.rank) \(.inclusive.time / 1e8)"] | join(",")' --ranks report
}

@test "a rank takes as long as its slowest thread, and each thread can have a row" {
    { rank 1 2 6 && rank 0 4 4; } >report
    says '4 5 6 20 1' '.regions[0].over_processes |
        [(.min, .mean, .max | . / 1e8), (.imbalance_percent | round), .slowest.rank] | join(" ")'
    says '2 4 6 50 12' '.regions[0].over_threads |
        [(.min, .mean, .max | . / 1e8), (.imbalance_percent | round), .slowest.thread] | join(" ")'
    [[ $(hwperf report --csv --threads report | cut -d , -f 3,5,6 | xargs) == \
        'rank,thread,thread_time 0,1,400000000 0,2,400000000 1,11,200000000 1,12,600000000' ]]
    hwperf report --ranks report | grep -E '^node +1 +101 +12 +0.600000 +2 +0.800000 +0.800000  solve$'
}

@test "threads that follow one another are kept apart" {
    "$SANITIZED_SUBJECT" churn
    says '200 200' '"\(region("closed").over_threads.count) \([.by_thread[].thread] | unique | length)"' \
        --threads report
}

# shellcheck disable=SC2016 # jq's variables
@test "a region is told apart by its callers" {
    "$SUBJECT" callers
    under='def under($name): (.tree[] | select(.region == $name).path) as $path | .tree[] | select(.parent == $path);'
    within 1 1000 "$(query "$under"' under("hydro").inclusive["page-faults"]' --tree report)"
    within 1 4000 "$(query "$under"' under("gravity").inclusive["page-faults"]' --tree report)"
    faults_are halo 5000 5000
    says true "$under"' .tree[0] as $all | under("hydro") | .calls == 4 and
        .time_per_call == (.inclusive.time / 4 | floor) and
        (.percent - 100 * .inclusive.time / $all.inclusive.time | fabs) < 0.001' --tree report
    hwperf report --tree report | grep -E '^100.00 +1 .*[0-9]  step$'
    [[ $(hwperf report --tree report | grep -c '[0-9]      halo$') == 2 ]]
}

@test "recursion adds no depth to the tree, and callers past the limit are lumped together" {
    "$SUBJECT" recurse
    says 'even 20 null,odd 20 1' '[.tree[] | "\(.region) \(.calls) \(.parent)"] | join(",")' --tree report
    "$SANITIZED_SUBJECT" many-callers
    says '600 257 88' '[.tree[] | select(.region == "halo").calls] | "\(add) \(length) \(max)"' --tree report
    says 'null' '.tree[] | select(.region == "\u005bother callers]").percent' --tree report
}
