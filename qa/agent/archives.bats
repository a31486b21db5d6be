#!/usr/bin/env bats
# Groups, derived metrics, views, rules and dashboards on hardware values: the lab records them once,
# as pmlogconf says to, and the tests replay them here.
#
# CPU N runs 2000 * (N + 1) million cycles a second, and node N reads 6000 * (N + 1) MiB/s of a peak
# of 40000, and writes half as much. "calm" and "troubled" have a tenth of that.
load common
load ../lib/clients
load ../lib/series

OUT=$BATS_FILE_TMPDIR

setup_file() {
    pcp_prepare
    clients_prepare
    pcp_up
    logger_config "$OUT/default.conf"
    logger_config "$OUT/detailed.conf" percpu channels
    pcp_down
    cd "$PROJECT" && qa/lab/run-guest --platform skx --sockets 4 --cores 1 --out "$OUT" qa/pcp/record 3>&-
}

setup() {
    pcp_prepare
    clients_prepare
}

# replays ARCHIVE PERCENT [METRIC INSTANCE VALUE]...
replays() {
    local archive=$OUT/$1 percent=$2
    shift 2
    while (($#)); do
        echo "$1[$2]"
        within "$percent" "$3" "$(replayed "$archive" "$1" "$2")" || return
        shift 3
    done
}

# view ARCHIVE NAME: puts its table in $output.
view() {
    run -0 --separate-stderr pmrep -a "$OUT/$1" -S -2.6 -t 2 -s 2 ":hwperf-$2"
    [[ -z $stderr ]]
    (($(wc -L <<<"$output") <= 80))
}

shows() {
    within 5 "$3" "$(cell "$1" "$2" <<<"$output")"
}

@test "the default archive gives the machine's and each node's ratios" {
    replays busy 5 derived.all.ipc '' 0.5 derived.pernode.ipc node2 0.5 \
        derived.all.cache_mpki '' 10 derived.pernode.cache_mpki node1 10 \
        derived.all.branch_mpki '' 5 derived.pernode.branch_mpki node3 5 \
        derived.all.frequency_percent '' 200 derived.pernode.frequency_percent node0 200 \
        derived.perpackage.watts package1 100 derived.all.watts '' 500 \
        derived.pernode.bandwidth_percent node3 90 derived.all.bandwidth_percent '' 56.25
}

@test "it holds the states, but no ratio and nothing for each CPU" {
    run -0 env PCP_DERIVED_CONFIG= pminfo -a "$OUT/busy" hwperf
    [[ $output == *hwperf.source.state* && $output == *hwperf.event.state* ]]
    [[ $output != *derived* && $output != *percpu* && $output != *sample* ]]
    (($(stat -c %s "$OUT/busy.0") < 8 * 2500)) # docs/recording.md gives the size of a record
    run -0 grep -cE '^\shwperf.(source|event).(state|missed)$' "$PROJECT"/pcp/pmlogconf/*
    run ! grep -v ':4$' <<<"$output"
}

@test "the optional groups give each CPU's and package's ratios" {
    replays detailed 5 derived.percpu.ipc cpu1 0.5 derived.percpu.cache_mpki cpu2 10 \
        derived.percpu.branch_mpki cpu3 5 derived.percpu.mhz cpu1 4000 \
        derived.perpackage.bandwidth_percent package1 45
    # Seven events take turns on four counters.
    replays detailed 20 derived.counted_percent.cycles cpu0 50
    [[ $(replayed "$OUT/troubled" derived.counted_percent.cycles cpu1) == 0.000 ]]
}

@test "the views show the true rates, in 80 columns" {
    view busy memory
    shows node1 'read MiB/s' 12000
    shows node1 'write MiB/s' 6000
    shows node1 %peak 45
    shows '=' 'peak MiB/s' 160000
    shows bandwidth state 0
    view busy cpu
    shows '=' Mcycle/s 20000
    shows node2 IPC 0.5
    shows node2 miss/ki 10
    shows node2 br/ki 5
    shows node2 %freq 200
    view detailed percpu
    shows cpu2 Mcycle/s 6000
    shows cpu2 MHz 6000
    shows cycles state 0
}

@test "a starved counter shows as that, and not as zero" {
    view troubled cpu
    shows cycles state 4
    [[ $(cell '=' IPC <<<"$output") == N/A && $(cell node1 Mcycle/s <<<"$output") == N/A ]]
    shows node0 IPC 0.5
}

@test "an archive that lacks the missed times has its ratios and views" {
    printf 'metric hwperf.%s.missed { delete }\n' event source >"$PRIVATE/rewrite"
    "$BINADM/pmlogrewrite" -c "$PRIVATE/rewrite" "$OUT/busy" "$OUT/lacking"
    replays lacking 5 derived.all.ipc '' 0.5 derived.pernode.bandwidth_percent node3 90
    view lacking memory
    shows node1 'read MiB/s' 12000
    view lacking cpu
    shows node2 IPC 0.5
    [[ $(alerts "$OUT/lacking") == NUMA* ]]
}

@test "a calm machine raises no alert" {
    run -0 alerts "$OUT/calm"
    [[ -z $output ]]
    run ! grep 'hwperf\|syntax' "$PRIVATE/log/pmie.log"
}

@test "the busiest node is reported as near its peak, and as skewed" {
    run -0 alerts "$OUT/busy"
    [[ ${#lines[@]} == 2 ]]
    [[ ${lines[0]} =~ ^Memory\ traffic\ skewed.*\ (3\.9|4)[0-9.]*x\[node3\]@localhost$ ]]
    [[ ${lines[1]} =~ ^NUMA\ node\ near.*bandwidth\ (89|9[01])[0-9.]*%peak\[node3\]@localhost$ ]]
    [[ $(alerts "$OUT/busy" bandwidth_skew ratio 5) == NUMA* ]]
    [[ $(alerts "$OUT/busy" bandwidth_peak threshold 95) != *NUMA\ node\ near* ]]
}

@test "a node is held to its own peak when others have none" {
    run -0 alerts "$OUT/uneven" bandwidth_skew ratio 5
    [[ $output =~ ^NUMA\ node\ near.*bandwidth\ (89|9[01])[0-9.]*%peak\[node3\]@localhost$ ]]
}

@test "starved and misspelt events are reported by name" {
    run -0 alerts "$OUT/troubled"
    [[ ${#lines[@]} == 3 ]]
    [[ ${lines[0]} == 'Hardware counter starved cycles@localhost instructions@localhost '* ]]
    [[ ${lines[1]} == 'Hardware event invalid or failed to open typo@localhost' ]]
    [[ ${lines[2]} == 'Source of hwperf metrics failing config@localhost' ]]
}

@test "the fleet dashboard's hardware panels have values from the default archive" {
    series_up
    series --load "$OUT/busy.0"
    while read -r query; do
        eventually 30 stored_values "$query"
    done < <(queries fleet '^hwperf.(bandwidth|all|event|source)')
}

@test "so have the overview's, where pmproxy cannot have them live" {
    for metric in $(queries overview | grep -v dram_watts); do
        [[ $(replayed "$OUT/detailed" "${metric#hwperf.}") ]]
    done
}
