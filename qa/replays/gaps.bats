#!/usr/bin/env bats
# No rate spans a gap: pmval, pmrep, pmie, pmlogsummary and the ratios show the true rate or no
# number, live and on an archive, alone and beside a fast client. The lab records hardware gaps.
load ../agent/common
load ../lib/clients
load ../lib/gaps
load ../sampling/sampling
load ../vmware/host

OUT=$BATS_FILE_TMPDIR
MIB=1048576
LAB_INTERVAL=5 # as in qa/pcp/record-gaps

# CPU N and node N have N + 1 times the first one's rates.
hardware_truth() {
    cat <<EOF
bandwidth.read node0 $((6000 * MIB))
bandwidth.read node1 $((12000 * MIB))
bandwidth.all.total - $((27000 * MIB))
bandwidth.perpackage.write package0 $((3000 * MIB))
all.cycles - 6e9
pernode.cycles node0 2e9
percpu.instructions cpu0 1e9
derived.all.ipc - 0.5
derived.pernode.ipc node0 0.5
derived.percpu.ipc cpu0 0.5
derived.all.cache_mpki - 10
derived.pernode.cache_mpki node0 10
derived.percpu.cache_mpki cpu0 10
derived.all.branch_mpki - 5
derived.pernode.branch_mpki node0 5
derived.percpu.branch_mpki cpu0 5
derived.percpu.mhz cpu0 2000
derived.all.frequency_percent - 200
derived.pernode.frequency_percent node0 200
derived.all.watts - 150
derived.perpackage.watts package0 50
derived.all.dram_watts - 150
derived.perpackage.dram_watts package0 50
derived.all.bandwidth_percent - 33.75
derived.pernode.bandwidth_percent node0 22.5
derived.perpackage.bandwidth_percent package0 22.5
EOF
}

setup_file() {
    local company guests=() guest
    pcp_prepare
    clients_prepare
    pcp_up
    logger_config "$OUT/logger.conf" percpu channels
    make_rules "$OUT/rules" $LAB_INTERVAL
    pcp_down
    hardware_truth >"$OUT/truth"
    for company in alone crowded; do
        "$PROJECT/qa/lab/run-guest" --platform skx --cores 1 --timeout 900 --out "$OUT" -- \
            env -C "$PROJECT" qa/pcp/record-gaps $company 3>&- &
        guests+=($!)
    done
    for guest in "${guests[@]}"; do wait "$guest"; done
}

setup() {
    pcp_prepare
    clients_prepare
}

# all_tools_are_right RUN SECONDS, with steps that do not fall on the records too.
all_tools_are_right() {
    live_was_right "$1" && records_are_right "$1" &&
        replay_is_right "$1" "$2" "$(jq -n "$2 * 0.77")"
}

# missed_the_gap RUN event|source INSTANCE: its length is known only between two bounds.
missed_the_gap() {
    local least most missed
    read -r least most <"$1.seconds"
    missed=$(missed_seconds "$@")
    echo "missed $missed s of a gap of $least to $most s"
    jq -en "$missed >= 0.8 * $least and $missed <= 1.25 * $most"
}

@test "a pause between two samples" {
    for run in "$OUT"/pause-{alone,crowded}; do
        all_tools_are_right "$run" $LAB_INTERVAL
        [[ -z $(alerts_of "$run" "$OUT/rules") ]]
        missed_the_gap "$run" event cycles
        missed_the_gap "$run" source bandwidth
        [[ $(missed_seconds "$run" source regions) == 0 ]]
        recorded "$run" event.state cycles | grep -x 8
        recorded "$run" source.state bandwidth | grep -x 4
    done
}

@test "one socket's counters are pinned, for less than an interval and for more" {
    for run in "$OUT"/{brief,long}-{alone,crowded}; do
        all_tools_are_right "$run" $LAB_INTERVAL
        run ! grep -vE '^(Hardware counter starved|Source of hwperf metrics failing bandwidth)' \
            <(alerts_of "$run" "$OUT/rules")
        missed_the_gap "$run" source bandwidth
        # The other socket has no gap.
        (($(rates_of_pmrep <"$run.pmrep" | grep -c '^bandwidth.read node1 $') == 1))
    done
    [[ -z $(alerts_of "$OUT/brief-alone" "$OUT/rules") ]]
}

@test "gaps so close together that a counter has passed its old value by the next sample" {
    for run in "$OUT"/young-{alone,crowded}; do
        live_was_right "$run"
        records_are_right "$run"
        [[ -z $(alerts_of "$run" "$OUT/rules") ]]
    done
}

@test "the next logger's archive joins on to that one" {
    cp "$OUT/truth" "$PRIVATE/merged.truth"
    "$BINADM/pmlogextract" "$OUT"/{young,successor}-alone "$PRIVATE/merged"
    records_are_right "$PRIVATE/merged"
}

@test "the views show a gap, and how long it was" {
    run -0 pmrep -a "$OUT/pause-alone" -t $LAB_INTERVAL :hwperf-memory
    [[ $(cell node0 %peak <<<"$output") == 2[1-3].* && $output == *' node0 '*NaN* ]]
    within 10 "$(missed_seconds "$OUT/pause-alone" source bandwidth)" \
        "$(awk -v step=$LAB_INTERVAL '$2 == "bandwidth" { sum += $NF } END { print step * sum / 1000 }' <<<"$output")"
}

@test "every ratio tests each of its counters for a fall" {
    # shellcheck disable=SC2016 # for awk
    run -0 awk '
        /^[^#].*= .*(delta|rate)\(/ && !/counted_percent/ {
            ratios++
            for (rest = $0; match(rest, /(delta|rate)\([a-z0-9_.]*\)/); rest = substr(rest, RSTART + RLENGTH)) {
                input = substr(rest, RSTART, RLENGTH)
                sub(/^rate/, "delta", input)
                if (!index($0, input " >= 0")) print $1, input
            }
        }
        END { exit ratios < 20 }' "$PROJECT"/pcp/derived/hwperf{,-analysis}.conf
    [[ -z $output ]]
}

# on_this_host COMPANY GROUP COMMAND...: runs the command among the observers of $RUN.
on_this_host() {
    logger_config "$PRIVATE/logger.conf" "$2"
    make_rules "$PRIVATE/rules" 1
    [[ $1 == alone ]] || pcp_spawn rates -t 600 -e 20 "hwperf.$(head -n 1 "$RUN.truth" | cut -d ' ' -f 1)" >/dev/null 2>&1
    observe "$RUN" "$INTERVAL" "$PRIVATE/logger.conf" "$PRIVATE/rules"
    "${@:3}"
    observe_end "$RUN"
}

# migration COMPANY
migration() {
    local cpus
    RUN=$PRIVATE/run/migration INTERVAL=1.5 cpus=$(getconf _NPROCESSORS_CONF)
    vmware_prepare
    vmware_rate CpuUsedMs=$((500 * cpus)) CpuStolenMs=$((50 * cpus))
    vmware_set ElapsedMs=86400000 CpuUsedMs=43200000 CpuStolenMs=4320000
    vmware_up
    add_stock_agents
    printf '%s\n' "vmware.cpu.used - $(jq -n "$cpus / 2")" 'vmware.elapsed - 1' \
        'derived.vmware.used_percent - 50' 'derived.vmware.stolen_percent - 5' \
        "derived.vmware.mhz - $((1200 * cpus))" >"$RUN.truth"
    on_this_host "$1" vmware vmware_migrate CpuStolenMs=90000000
    all_tools_are_right "$RUN" $INTERVAL
    [[ -z $(alerts_of "$RUN" "$PRIVATE/rules") && $(missed_seconds "$RUN" source vmware) != 0 ]]
}

@test "a vMotion" {
    migration alone
}

@test "a vMotion, beside a fast client" {
    migration crowded
}

stop_profiler() {
    local profiler said began=$EPOCHREALTIME
    profiler=$(profiler_pid)
    kill -STOP "$profiler"
    sleep 5
    said=$(pminfo -f hwperf.sample.count hwperf.source.{state,reason})
    kill -CONT "$profiler"
    echo "5 $(jq -n "$EPOCHREALTIME - $began + $INTERVAL")" >"$RUN.seconds"
    [[ $said == *'No value'*'"sampling"] value 3'*'profiler is stopped'* ]]
}

# stopped_profiler COMPANY: one CPU, kept busy, gives a second of samples each second.
stopped_profiler() {
    RUN=$PRIVATE/run/profiler INTERVAL=2
    printf '%s\n' '[agent]' 'presets = none' 'cpus = 0' '[sampling]' 'event = cpu-clock' 'frequency = 499' 'buffer = 64' | configure
    AGENT_BUILD=$PROJECT/build pcp_up
    sampling_is 0
    pcp_spawn nice -n 19 taskset -c 0 "$HOT" spin 600000
    printf '%s\n' 'sample.count - 499' 'sample.total - 1e9' >"$RUN.truth"
    on_this_host "$1" samples stop_profiler
    live_was_right "$RUN"
    records_are_right "$RUN"
    missed_the_gap "$RUN" source sampling
}

@test "a stopped profiler" {
    stopped_profiler alone
}

@test "a stopped profiler, beside a fast client" {
    stopped_profiler crowded
}
