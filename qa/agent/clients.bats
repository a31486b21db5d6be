#!/usr/bin/env bats
# PCP's clients with hwperf's files, on what this machine has live: VMware above the fake host,
# regions and samples.
load common
load ../lib/clients
load ../lib/series
load ../vmware/host

SUBJECT=$PROJECT/build/library/subject

setup() {
    pcp_prepare
    clients_prepare
}

# record NAME [GROUP...]: three seconds of what pmlogconf chooses, in $PRIVATE/NAME.
# One of the records is that of the reasons.
record() {
    logger_config "$PRIVATE/$1.conf" "${@:2}"
    pmlogger -t 0.5 -s 8 -c "$PRIVATE/$1.conf" -l "$PRIVATE/$1.log" "$PRIVATE/$1"
}

# vm_up [SETTING...]: a VM that runs for half of its CPUs' time, on a 2400 MHz host.
vm_up() {
    CPUS=$(getconf _NPROCESSORS_CONF)
    vmware_prepare
    vmware_rate CpuUsedMs=$((500 * CPUS)) CpuStolenMs=$(($1 * 10 * CPUS))
    (($# == 1)) || vmware_set "${@:2}"
    vmware_up
    add_stock_agents
    eventually 30 value_is hwperf.source.state vmware 0
}

# Keeps a program busy in two regions, "parent" and "child", and samples it.
code_up() {
    printf '%s\n' '[sampling]' 'event = cpu-clock' 'stacks = frame-pointers' | configure
    pcp_up
    # shellcheck disable=SC2016 # for the inner shell
    HWPERF_EVENTS=page-faults pcp_spawn sh -c 'trap exit TERM; while "$0" spin; do :; done' "$SUBJECT"
    install -t "$PRIVATE" "$PROJECT/build/sampling/hot"
    pcp_spawn "$PRIVATE/hot" spin 600000
    eventually 30 value_is hwperf.region.calls root/subject/parent '[1-9]*'
    eventually 30 value_is hwperf.sample.function hot:spin '[1-9]*'
}

@test "without the agent no ratio is listed or logged, and clients replay other metrics quietly" {
    pcp_start_pmcd
    run -0 pminfo -f
    [[ $output == *pmcd.pid* && $output != *hwperf.derived* ]]
    logger_config "$PRIVATE/config"
    run ! grep '^\s*hwperf' "$PRIVATE/config"

    pcp_start_logger "$PRIVATE/archive" '100 msec' pmcd.pid
    pcp_stop "$LOGGER_PID"
    for client in "pminfo -f pmcd.pid -a" "pmrep -s 1 pmcd.pid -a" pmlogsummary pmdumplog; do
        # shellcheck disable=SC2086 # the words of a command
        run -0 --separate-stderr $client "$PRIVATE/archive"
        [[ -z $stderr && $output != *derived* ]]
    done
}

@test "with the agent every definition is sound, and fetching those without values is safe" {
    pcp_up
    add_stock_agents
    diff <(pminfo hwperf.derived | sort) <(sed -n 's/^\(hwperf[^ (]*\) =.*/\1/p' "$PROJECT"/pcp/derived/*.conf | sort)
    for view in hwperf.derived :hwperf-{machine,cpu,percpu,memory,vmware,regions,topdown,flops,cache,uncore,idle,resctrl}; do
        run -0 --separate-stderr pmrep -t 0.05 -s 3 "$view"
        [[ -z $stderr ]]
    done
}

@test "a healthy VM raises no alert" {
    vm_up 2
    record healthy
    run -0 alerts "$PRIVATE/healthy"
    [[ -z $output ]]
    run ! grep 'hwperf\|hinv\|syntax' <(rule_complaints)
}

@test "a VM that is stolen from, ballooned and swapped is shown and reported" {
    vm_up 20 MemBalloonedMB=512 MemSwappedMB=64
    record squeezed
    for source in -hlocal: "-a$PRIVATE/squeezed"; do
        run -0 pmrep "$source" -t 1 -s 3 :hwperf-vmware
        read -r _ used stolen mhz active ballooned swapped moves state missed <<<"${lines[-1]}"
        within 2 50 "$used"
        within 2 20 "$stolen"
        within 2 $((1200 * CPUS)) "$mhz"
        [[ "$active $ballooned $swapped $moves $state $missed" == "2000 512 64 0 0 0" ]]
    done

    run -0 alerts "$PRIVATE/squeezed"
    [[ ${#lines[@]} == 3 ]]
    [[ ${lines[0]} == 'VMware host is ballooning memory 536870912bytes@'* ]]
    [[ ${lines[1]} =~ ^VMware\ host\ is\ stealing\ CPU\ time\ (19|20)[0-9.]*%stolen@ ]]
    [[ ${lines[2]} == 'VMware host is swapping memory 67108864bytes@'* ]]
}

@test "the views of regions and functions work live and on an archive" {
    code_up
    record code regions samples
    for source in -hlocal: "-S-2.6 -a$PRIVATE/code"; do
        read -ra options <<<"$source"
        run -0 pmrep "${options[@]}" -t 2 -s 2 :hwperf-regions
        # The child is all that the parent does not do itself.
        child=$(cell root/subject/child 'incl ms/s' <<<"$output")
        within 10 "$(cell root/subject/parent 'incl ms/s' <<<"$output")" \
            "$(cell root/subject/parent 'self ms/s' <<<"$output" | jq ". + $child")"
        [[ $(cell root/subject/child calls/s <<<"$output") == [1-9]* ]]
    done

    # On a busy machine the profiler can be late, which is a gap, so these may need another try.
    ranks_spin() {
        pmrep "$@" -t 1 -s 2 :hwperf-top | tee "$PRIVATE/top"
        [[ $(cell hot:spin % <"$PRIVATE/top") == [1-9]* ]] &&
            awk '/module:function/ { rows = 0 } $3 ~ /^[0-9]/ { if (rows++ && $3 > last) exit 1; last = $3 }' "$PRIVATE/top"
    }
    replay_ranks_spin() {
        ranks_spin -S-2.6 -a "$PRIVATE/code" || { rm "$PRIVATE"/code.* && record code samples && false; }
    }
    eventually 60 ranks_spin
    eventually 60 replay_ranks_spin
}

@test "pcp atop shows IPC only with its file" {
    # Any two counters will do, as only their ratio shows.
    printf '%s\n' '[events]' 'cycles = page-faults' 'instructions = page-faults' | configure
    pcp_up
    add_stock_agents
    pcp_spawn workload faults 1000000000
    run -0 pcp atop -L 200 1 2
    [[ $output == *$'\nCPU |'* && ! $output =~ ipc\ +1\.00 ]]
    ln -s "$PROJECT/pcp/derived/hwperf-atop.conf" "$PCP_VAR_DIR/config/derived/"
    run -0 pcp atop -L 200 1 2
    [[ $output =~ ipc\ +1\.00 ]]
}

@test "the dashboards are well formed" {
    run -0 jq -r -f "$PROJECT/qa/pcp/dashboard.jq" "$PROJECT"/pcp/grafana/*.json
    [[ -z $output ]]
    [[ -z $(jq -r .uid "$PROJECT"/pcp/grafana/*.json | sort | uniq -d) ]]
}

@test "pmproxy answers every query of the VMware dashboard, and knows those of the overview" {
    vm_up 20 CpuLimitMHz=4000 MemLimitMB=8192
    pcp_start_proxy
    mapfile -t wanted < <(queries vmware)
    run -0 lacks_live_values "${wanted[@]}"
    [[ -z $output ]]
    mapfile -t wanted < <(queries overview)
    run -0 lacks_live_values "${wanted[@]}"
    [[ $output != *state* ]]
}

@test "pmproxy answers the code dashboard, with stacks as the flame graph reads them" {
    code_up
    pcp_start_proxy
    mapfile -t wanted < <(queries code)
    run -0 lacks_live_values "${wanted[@]}"
    [[ $output == hwperf.derived.region.ipc ]] # the program counts no cycles
    ask pmapi/indom name=hwperf.sample.stack | jq -e 'any(.instances[].name | split(","); first == "hot" and last == "hot:spin")'
}

@test "make demo shows hwperf top" {
    # A profiler that is late leaves a step without functions.
    shows_both() {
        run -0 --separate-stderr "$PROJECT/qa/demo"
        [[ -z $stderr && $output =~ $'\nCPU '\ +busy && $output == *$'\nMODULE:FUNCTION '* ]]
    }
    eventually 90 shows_both
}
