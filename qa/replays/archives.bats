#!/usr/bin/env bats
# Groups, derived metrics, views, rules and dashboards on hardware values: the lab records them once,
# as pmlogconf says to, and the tests replay them here.
#
# CPU N runs 2000 * (N + 1) million cycles a second, and node N reads 6000 * (N + 1) MiB/s of a peak
# of 40000, and writes half as much. "calm" and "troubled" have a tenth of that.
# qa/pcp/record says what the other archives hold.
load ../agent/common
load ../lib/clients
load ../lib/gaps
load ../lib/series

OUT=$BATS_FILE_TMPDIR
MIB=1048576

# From the rates in qa/pcp/analysed-platform. The four nodes add up to ten times the first.
analysis_truth() {
    local level tsc
    tsc=$(awk -F , '/msr/ { print $1 / $4 * 1e9 }' "$OUT/tsc")
    for level in 'all -' 'pernode node2'; do
        printf "derived.${level% *}.%s ${level#* } %s\n" retiring_percent 30 bad_speculation_percent 11 \
            frontend_percent 19 backend_percent 40 memory_percent 25 core_percent 15 \
            l2_mpki 25 llc_mpki 10 dtlb_mpki 2 itlb_mpki 0.4 remote_percent 25
    done
    for level in 'all -' 'perpackage package2'; do
        printf "derived.${level% *}.%s ${level#* } %s\n" power_throttled_percent 20 thermal_throttled_percent 5
    done
    awk -v tsc="$tsc" '{ print "derived.all." $1, "-", 250 * $2 / tsc
        print "derived.perpackage." $1, "package2", 300 * $2 / tsc }' <<EOF
core_c1_percent 1e8
core_c6_percent 2e8
package_c2_percent 5e7
package_c6_percent 1.5e8
EOF
    cat <<EOF
derived.all.gflops - 70
derived.pernode.gflops node2 21
derived.all.latency_ns - 96
derived.perpackage.latency_ns package2 80
flops.all.total - 70e9
flops.all.double - 40e9
flops.all.single - 20e9
cache.all.llc_misses - 100e6
numa.all.remote_loads - 20e6
link.all.sent - $((20000 * MIB))
link.perpackage.sent package2 $((6000 * MIB))
io.perpackage.read package2 $((1200 * MIB))
io.perpackage.write package2 $((600 * MIB))
all.branches - 2e9
pernode.branches node2 600e6
EOF
}

setup_file() {
    pcp_prepare
    clients_prepare
    pcp_up
    logger_config "$OUT/default.conf"
    logger_config "$OUT/detailed.conf" percpu channels
    pcp_down
    cd "$PROJECT" || return
    qa/lab/run-guest --platform skx --sockets 4 --cores 1 --timeout 900 --out "$OUT" qa/pcp/record nodes 3>&-
    qa/lab/run-guest --platform none --clusters 2 --out "$OUT" qa/pcp/record clusters 3>&-
    analysis_truth | tee "$OUT/steady.truth" >"$OUT/paused.truth"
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

# view ARCHIVE NAME [OPTION...]: puts its table in $output.
view() {
    (($# > 2)) || set -- "$@" -S -2.6 -t 2
    run -0 --separate-stderr pmrep -a "$OUT/$1" "${@:3}" -s 2 ":hwperf-$2"
    [[ -z $stderr ]]
    (($(wc -L <<<"$output") <= 80))
}

# rows_are NAME...: of the last sample in $output.
rows_are() {
    [[ $(awk '/^ / { rows = "" } /^[0-9]/ { rows = rows " " $2 } END { print rows }' <<<"$output") == " $*" ]]
}

# record_size ARCHIVE METRIC: the bytes of its last record with that metric.
record_size() {
    PCP_DERIVED_CONFIG='' pmdumplog -s "$OUT/$1" |
        awk -v name="(hwperf.$2)" '/^\[[0-9]* bytes/ { size = substr($1, 2) } index($0, name) { found = size }
            END { print found; exit !found }'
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
    [[ $output != *derived* && $output != *percpu* && ${output/sample.profile} != *sample* ]]
    run -0 grep -cE '^\shwperf.(source|event).(state|missed)$' "$PROJECT"/pcp/pmlogconf/*
    run ! grep -v ':4$\|/reasons:' <<<"$output"
}

@test "records are as large as the manual says" {
    # stated ROW: its bytes, from the table in docs/recording.md.
    stated() { awk -F ' *[|] *' -v row="$1" 'index($2, row) && $3 ~ /^[0-9]/ { gsub(/,/, ""); print $3 }' "$PROJECT/docs/recording.md"; }
    within 10 "$(stated 'With no configuration')" "$(record_size plain source.state)"
    within 10 "$(stated analysis)" "$(record_size steady source.state)"
    within 20 "$(stated 'The reasons')" "$(record_size plain source.reason)"
    within 1 "$(stated 'Each event')" $(($(record_size one_more source.state) - $(record_size plain source.state)))
}

@test "it says why a value is missing, and what a name stands for" {
    run -0 pmdumplog "$OUT/troubled" hwperf.{source.reason,event.reason,event.spec}
    [[ $output == *'"typo"] value "cylces"'* && $output == *'"cycles"] value "gets no turn'* ]]
    [[ $output == *'"topdown"] value "add '*'to [agent] presets"'* ]]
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
    shows node1 'total MiB/s' 18000
    shows node1 'peak MiB/s' 40000
    rows_are node{0..3}
    view busy cpu
    shows node2 Mcycle/s 6000
    shows node2 IPC 0.5
    shows node2 'cache MPKI' 10
    shows node2 'branch MPKI' 5
    shows node2 %freq 200
    view detailed percpu
    shows cpu2 Mcycle/s 6000
    shows cpu2 MHz 6000
    view busy machine
    read -r _ ipc frequency watts traffic share <<<"${lines[-1]}"
    within 5 0.5 "$ipc"
    within 5 200 "$frequency"
    within 5 500 "$watts"
    within 5 90000 "$traffic"
    within 5 56.25 "$share"
}

@test "a starved counter shows as that, and not as zero" {
    view troubled cpu
    shows cycles missed 1000
    [[ $(cell node1 IPC <<<"$output") == '~' && $(cell node1 Mcycle/s <<<"$output") == '~' ]]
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

@test "so has one that lacks the packages" {
    printf 'metric hwperf.bandwidth.perpackage.%s { delete }\n' read write total max >"$PRIVATE/rewrite"
    "$BINADM/pmlogrewrite" -c "$PRIVATE/rewrite" "$OUT/busy" "$OUT/older"
    view older memory
    shows node1 %peak 45
    [[ $(alerts "$OUT/older") == *NUMA\ node\ near* ]]
}

@test "Milan with two nodes in a package shows each package's total, and raises the alerts" {
    view clusters memory
    rows_are package0 package1
    shows package1 'total MiB/s' 16000
    shows package1 'peak MiB/s' 20000
    shows package1 %peak 80
    [[ $output != *read* ]]
    run -0 alerts "$OUT/clusters" package_skew ratio 1.5
    [[ $output =~ skewed\ across\ packages\ (1\.9|2)[0-9.]*x\[package1\] ]]
    [[ $output =~ Package\ near.*bandwidth\ (7[6-9]|8[0-4])[0-9.]*%peak\[package1\] ]]
    [[ $output != *package0* && $output != *NUMA* ]]
}

@test "check is tidy on Skylake and Milan, and lists each node's channels together" {
    is_tidy <"$OUT/busy.check"
    is_tidy <"$OUT/clusters.check"
    [[ $(grep -o 'imc_.::package.' "$OUT/busy.check" | cut -d : -f 3 | uniq | xargs) == "$(echo package{0..3})" ]]
    [[ $(awk '/imc_0::/ { print $1 }' "$OUT/busy.check" | xargs) == "$(echo node{0..3})" ]]
}

@test "presets and an event that were added while pmlogger ran replay with their true rates" {
    (ask_pmrep "$OUT/steady" -a "$OUT/steady" -t 5) | true_or_none "$OUT/steady" pmrep
}

@test "those true rates take in every analysis ratio, and every query of its dashboard" {
    while read -r ratio; do
        grep "^derived.all.$ratio " "$OUT/steady.truth"
    done < <(awk '$2 == "|" { print $1 }' "$PROJECT/pcp/derived/analysis.ratios")
    for query in $(queries analysis | grep -v '^hwperf.source'); do
        grep "^${query#hwperf.} " "$OUT/steady.truth"
    done
}

@test "a pause leaves each of them right or without a number" {
    (ask_pmrep "$OUT/paused" -u -a "$OUT/paused") | true_or_none "$OUT/paused" pmrep
    # PCP's interpolation can miss a young counter's fall, and the lab cannot age those of time. It
    # can also miss one that a step ends just short of, so the steps fall between the records.
    grep -v throttled "$OUT/paused.truth" >"$PRIVATE/aged.truth"
    for step in 4 6; do
        (ask_pmrep "$PRIVATE/aged" -a "$OUT/paused" -S 1 -t $step) >"$PRIVATE/replay"
        true_or_none "$PRIVATE/aged" pmrep <"$PRIVATE/replay"
        grep -q NaN "$PRIVATE/replay"
    done
    run -0 pmrep -a "$OUT/paused" -t 5 :hwperf-topdown
    [[ $output == *' node0 '*NaN* && $(cell topdown missed <<<"$output") == [1-9]* ]]
}

@test "the analysis views show the true rates, in 80 columns" {
    # has VIEW ROW [LABEL VALUE]...
    has() {
        local row=$2
        view steady "$1" -S 2 -t 7
        shift 2
        while (($#)); do
            shows "$row" "$1" "$2"
            shift 2
        done
    }
    truth() { awk -v name="derived.perpackage.$1" '$1 == name { print $3 }' "$OUT/steady.truth"; }
    has topdown node2 %retiring 30 %badspec 11 %frontend 19 %backend 40 %memory 25 %core 15
    rows_are node{0..3}
    has flops node2 'total MFLOP/s' 21000 'double MFLOP/s' 12000 'single MFLOP/s' 6000
    has cache node2 'L2 MPKI' 25 'LLC MPKI' 10 'dTLB MPKI' 2 'iTLB MPKI' 0.4 %remote 25
    has uncore package2 'DRAM ns' 80 'link MiB/s' 6000 'I/O read MiB/s' 1200 'I/O write MiB/s' 600
    has idle package2 %C1 "$(truth core_c1_percent)" %C6 "$(truth core_c6_percent)" \
        %pkgC2 "$(truth package_c2_percent)" %pkgC6 "$(truth package_c6_percent)" '%power limit' 20 '%heat limit' 5
    view steady machine -S 2 -t 7
    read -r _ _ _ retiring _ _ backend <<<"${lines[-1]}"
    within 5 30 "$retiring"
    within 5 40 "$backend"
}

@test "a calm machine raises no alert" {
    run -0 alerts "$OUT/calm"
    [[ -z $output ]]
    run ! grep 'hwperf\|syntax' <(rule_complaints)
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

@test "its analysis panels have the true rates" {
    series_up
    series --load "$OUT/steady.0"
    mapfile -t wanted < <(queries fleet '^hwperf.(cache|flops|numa|link)')
    ((${#wanted[@]} >= 4))
    has_true_rate() {
        within 5 "$(awk -v name="${1%%{*}" '"hwperf." $1 == name { print $3 }' "$OUT/steady.truth")" "$(stored_values "$1" |
            jq '((last.value | tonumber) - (first.value | tonumber)) / (last.timestamp - first.timestamp) * 1000')"
    }
    for query in "${wanted[@]}"; do
        eventually 30 has_true_rate "$query"
    done
}

@test "the overview's panels have values there too, where pmproxy cannot have them live" {
    for metric in $(queries overview | grep -v dram_watts); do
        [[ $(replayed "$OUT/detailed" "${metric#hwperf.}") ]]
    done
}
