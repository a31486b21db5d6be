#!/usr/bin/env bats
# Running out of things, and losing processes.
load common

many_events() {
    { echo "[events]" && seq -f 'e%g = page-faults' "$1"; } | configure
}

@test "1,000 events work, on descriptors above 1023" {
    many_events 1000
    pcp_up /usr/bin/prlimit --nofile=1024:
    eventually 30 value_is hwperf.event.state e1000 0
    workload faults 1000
    (($(value hwperf.all.e1000) >= 1000))
    (($(counter_descriptors "$(agent_pid)") >= 1000 * $(getconf _NPROCESSORS_ONLN)))
}

@test "when descriptors run out, the presets come first and the rest are marked" {
    many_events 300
    limit=$((64 + 32 * $(getconf _NPROCESSORS_ONLN)))
    pcp_up /usr/bin/setpriv --bounding-set -sys_resource /usr/bin/prlimit --nofile=$limit:$limit
    value_is hwperf.event.state page_faults 0
    value_is hwperf.event.state e1 0
    value_is hwperf.event.state e300 3
    value_is hwperf.event.reason e300 '*out of file descriptors*'
    value_is hwperf.all.e300 '' ''
    printf '[events]\ne300 = faults\n' | configure
    eventually 10 value_is hwperf.event.state e300 0
}

@test "a plan that finds no free descriptor is reported, and the one in force keeps its meaning" {
    printf '[agent]\npresets = software\ncpus = 0\n' | configure
    pcp_up /usr/bin/setpriv --bounding-set -sys_resource /usr/bin/prlimit --nofile=40:40
    agent=$(agent_pid)
    # This leaves room for one more, which a client takes.
    for ((free = 0; ; free++)); do [[ -L /proc/$agent/fd/$free ]] || break; done
    limit=(setpriv --reuid pcp --regid pcp --clear-groups prlimit --pid "$agent")
    "${limit[@]}" --nofile=$((free + 1)):
    pcp_spawn connections "$PCP_RUN_DIR/hwperf.socket" 13 >"$PRIVATE/held"
    eventually 10 grep connected "$PRIVATE/held"

    # In this plan, the place of context_switches is a clock's.
    printf '[agent]\npresets = none\ncpus = 0\n[events]\nclock = cpu-clock\n' | configure
    sleep 1
    reason=$(value hwperf.source.reason config)
    "${limit[@]}" --nofile=40:
    before=$(value hwperf.all.context_switches)
    sleep 0.2
    after=$(value hwperf.all.context_switches)
    ((after - before < 1000000))
    [[ $reason == *'out of file descriptors'* ]]

    eventually 20 value_is hwperf.event.state clock 0
    value_is hwperf.source.state config 0
}

@test "killing either process ends both, and pmcd brings them back" {
    pcp_up
    for victim in pmdahwperf hwperf-opener; do
        agent=$(agent_pid)
        [[ $victim == pmdahwperf ]] && pid=$agent || pid=$(pgrep -P "$agent" -x $victim)
        restart_agent KILL "$pid"
        value_is hwperf.event.state page_faults 0
    done
    hwperf pause -- true 2>&1 | diff /dev/null -
}

@test "a client that outlives the agent gets no rate across the restart" {
    printf '[events]\nclock = cpu-clock\n' | configure
    pcp_up
    # The new agent's counter has passed the old one's by the second sample.
    pcp_spawn stdbuf -oL pmval -t 6 -s 3 -r -w 20 hwperf.all.clock >"$PRIVATE/values"
    eventually 10 grep -E '^ +[0-9]+$' "$PRIVATE/values"
    restart_agent KILL
    wait "${STARTED[-1]}"
    [[ $(tail -n 3 "$PRIVATE/values" | xargs) =~ ^[0-9]+\ No\ values\ available\ [0-9]+$ ]]
}

@test "killing pmcd leaves nothing behind" {
    pcp_up
    kill -KILL "$PMCD_PID"
    eventually 10 no_agent_remains
    [[ ! -e $PCP_RUN_DIR/hwperf.socket ]]
}

@test "while a stopped opener owes a plan, every metric of the last one can be fetched" {
    pcp_up
    opener=$(pgrep -P "$(agent_pid)" opener)
    kill -STOP "$opener"
    printf '[events]\nlate = faults\n' | configure
    sleep 0.5
    timeout 2 pminfo -f hwperf >/dev/null
    value_is hwperf.all.context_switches '' '[1-9]*'
    value_is hwperf.event.state late ''
    kill -CONT "$opener"
    eventually 10 value_is hwperf.event.state late 0
}

@test "one user cannot take all of the socket's connections" {
    pcp_up /usr/bin/setpriv --bounding-set -sys_resource /usr/bin/prlimit --nofile=1024:1024
    printf '[agent]\npause_group = nogroup\n' | configure
    as_nobody=(setpriv --reuid nobody --regid nogroup --clear-groups)
    eventually 10 "${as_nobody[@]}" hwperf pause -- true
    pcp_spawn "${as_nobody[@]}" connections "$PCP_RUN_DIR/hwperf.socket" 200 >"$PRIVATE/held"
    eventually 10 grep connected "$PRIVATE/held"
    run -125 "${as_nobody[@]}" hwperf pause -- true
    [[ $output == *"at most 64 connections from one user"* ]]
    hwperf pause -- true
}

@test "log lines are rate-limited" {
    AGENT_BUILD=$PROJECT/build pcp_up
    for _ in {1..300}; do hwperf pause -- true; done
    (($(grep -c paused "$AGENT_LOG") > 50 && $(wc -l <"$AGENT_LOG") < 120))
}
