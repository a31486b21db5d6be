#!/usr/bin/env bats
# Whatever others do, the serving thread goes on answering.
load common
load ../lib/stalls
load ../sampling/sampling
load ../vmware/host
SUBJECT=$PROJECT/build/library/subject

opener_pid() {
    pgrep -x hwperf-opener -P "$(agent_pid)"
}

has_regions_of() {
    value_is hwperf.region.processes "$1/subject/parent" 1
}

@test "a socket that lingers holds up nobody, however it is handed over" {
    pcp_up
    agent=$(agent_pid)
    held=$(find "/proc/$agent/fd" -type l | wc -l)
    # Stopped, the agent is sure to be left with the last reference.
    kill -STOP "$agent"
    for user in root nobody; do
        install -t "$PRIVATE" "$PROJECT/build/tools/linger"
        pcp_spawn setpriv --reuid $user "$PRIVATE/linger" "$PCP_RUN_DIR/hwperf.socket" >"$PRIVATE/$user"
        eventually 10 grep sent "$PRIVATE/$user"
    done
    kill -CONT "$agent"
    timeout 3 hwperf pause -- true
    timeout 3 pminfo -f hwperf.all.page_faults | grep value
    has_let_go() {
        (($(find "/proc/$agent/fd" -type l | wc -l) <= held && $(ps -o nlwp= "$agent") == 1))
    }
    eventually 10 has_let_go
    [[ $(agent_pid) == "$agent" ]]
}

@test "an application's memory is let go of last by another thread, since that frees all of it" {
    AGENT_BUILD=$PROJECT/build pcp_up
    agent=$(agent_pid)
    HWPERF_EVENTS=page-faults pcp_spawn "$SUBJECT" nest wait
    application=$!
    eventually 10 has_regions_of root
    pcp_spawn strace -f -y -o "$PRIVATE/calls" -e trace=close,munmap -p "$agent" 2>"$PRIVATE/strace"
    eventually 30 grep -q attached "$PRIVATE/strace"
    pcp_stop "$application"
    eventually 10 grep 'close(.*memfd' "$PRIVATE/calls"
    awk -v agent="$agent" '$1 == agent && /munmap/ { unmapped = 1 }
        /close.*memfd/ { exit !(unmapped && $1 != agent) }' "$PRIVATE/calls"
}

@test "an opener that stops between two opens holds up nobody, and is reported" {
    AGENT_BUILD=$PROJECT/build pcp_up
    opener=$(opener_pid)
    stalls_begin hwperf.all.page_faults
    pcp_spawn strace -o "$PRIVATE/opens" -e trace=perf_event_open \
        -e inject=perf_event_open:delay_enter=7s:when=2 -p "$opener" 2>"$PRIVATE/strace"
    eventually 30 grep -q attached "$PRIVATE/strace"
    printf '[events]\nlate = faults\n' | configure
    eventually 10 value_is hwperf.source.reason config '*opener process does not answer*being opened'
    value_is hwperf.event.state late 7
    value_is hwperf.all.page_faults '' '[1-9]*'
    hwperf pause -- true
    eventually 10 value_is hwperf.event.state late 0
    eventually 10 value_is hwperf.source.state config 0
    never_stalled
}

@test "a disk that is slow to take the identifiers and the log holds up nobody" {
    AGENT_BUILD=$PROJECT/build pcp_up
    stalls_begin hwperf.all.page_faults
    pcp_spawn strace -f -o "$PRIVATE/syncs" -e trace=fsync -e inject=fsync:delay_enter=1s \
        -p "$(agent_pid)" 2>"$PRIVATE/strace"
    eventually 30 grep -q attached "$PRIVATE/strace"
    printf '[events]\nmine = faults\n' | configure
    eventually 10 grep ^mine= "$PCP_VAR_DIR/config/pmda/hwperf.identifiers"
    grep fsync "$PRIVATE/syncs"
    pcp_stop "${STARTED[-1]}"

    pcp_spawn strace -f -o /dev/null -P "$AGENT_LOG" -e trace=write -e inject=write:delay_enter=400ms \
        -p "$(agent_pid)" 2>"$PRIVATE/strace.log"
    eventually 30 grep -q attached "$PRIVATE/strace.log"
    hwperf pause -- true
    eventually 10 grep 'no longer paused' "$AGENT_LOG"
    never_stalled
}

@test "a directory service that is slow to name a user holds up nobody" {
    printf '#!/bin/sh\nsleep 0.35; echo remote:x:54321\n' | install /dev/stdin "$PRIVATE/getent"
    printf '#!/bin/sh\nmount --bind %s/getent /usr/bin/getent && exec "$@"\n' "$PRIVATE" |
        install /dev/stdin "$PRIVATE/wrapper"
    pcp_up /usr/bin/unshare --mount "$PRIVATE/wrapper"
    stalls_begin hwperf.region.calls
    install -D -t "$PRIVATE/copy/library" "$SUBJECT"
    install -t "$PRIVATE/copy" "$PROJECT/build/libhwperf.so.1"
    HWPERF_EVENTS=page-faults pcp_spawn setpriv --reuid 54321 "$PRIVATE/copy/library/subject" nest wait
    eventually 10 has_regions_of remote
    never_stalled
}

@test "an agent that pmcd has replaced gives up the socket, its applications and its counters" {
    pcp_up
    old=$(agent_pid)
    HWPERF_EVENTS=page-faults pcp_spawn "$SUBJECT" nest wait
    eventually 10 has_regions_of root
    hwperf pause --hold job
    kill -STOP "$old"
    # Its queue is then too full to tell whose it is.
    run ! prlimit --nofile=16384 connections "$PCP_RUN_DIR/hwperf.socket" 16000
    run -1 hwperf resume job
    pminfo -f hwperf.all.page_faults || :
    eventually 2 agent_answers || kill -HUP "$PMCD_PID"
    eventually 30 agent_answers
    eventually 10 have_ended "$old"
    eventually 10 has_regions_of root
    [[ $(value hwperf.source.reason config) != *lent* ]]
    hwperf pause -- pminfo -f hwperf.source.reason | grep 'lent out'
}

@test "another pmcd's agent keeps the socket until it ends, and a socket that is removed comes back" {
    pcp_up
    first=$(agent_pid) first_pmcd=$PMCD_PID
    export PMCD_SOCKET=$PRIVATE/run/second.socket
    sed -i "s,$AGENT_LOG,$AGENT_LOG.second," "$PRIVATE/pmcd.conf"
    hwperf pause --hold over
    pcp_start_pmcd
    eventually 30 value_is hwperf.source.reason regions 'another agent listens*'
    kill -0 "$first"
    hwperf resume over
    hwperf pause --hold newer
    pcp_stop "$first_pmcd"
    eventually 10 value_is hwperf.source.state regions 0
    value_is hwperf.source.reason config '*of newer'
    hwperf resume newer
    rm "$PCP_RUN_DIR/hwperf.socket"
    eventually 10 test -S "$PCP_RUN_DIR/hwperf.socket"
    hwperf pause -- pminfo -f hwperf.source.reason | grep 'lent out'
}

@test "a late answer from GuestLib costs that fetch, and not the child" {
    vmware_up
    eventually 10 value_is hwperf.vmware.cpu.shares '' 2000
    child=$(pgrep -P "$(agent_pid)" hwperf-vmware)
    for shares in 1 2 3 4 5; do
        vmware_set reply=late
        value_is hwperf.vmware.cpu.shares '' ''
        value_is hwperf.source.reason vmware '*late*'
        vmware_set reply=v3 CpuShares=$shares
        eventually 5 value_is hwperf.vmware.cpu.shares '' $shares
    done
    [[ $(pgrep -P "$(agent_pid)" hwperf-vmware) == "$child" ]]
}

# Sends the signal to each of the agent's processes of that name.
signal_helper() {
    local pid
    for pid in $(descendants "$(agent_pid)"); do
        [[ $(cat "/proc/$pid/comm" 2>/dev/null) != "hwperf-$2" ]] || kill "-$1" "$pid" 2>/dev/null || :
    done
}

descendants() {
    local pid
    for pid in $(pgrep -P "$1"); do
        echo "$pid" && descendants "$pid"
    done
}

# Root can pause in the midst of it.
flood() {
    local socket=$PCP_RUN_DIR/hwperf.socket
    eventually 10 test -S "$socket"
    install -t "$PRIVATE" "$PROJECT"/build/tools/{linger,connections}
    : >"$PRIVATE/flood"
    pcp_spawn setpriv --reuid nobody "$PRIVATE/connections" "$socket" 900 >>"$PRIVATE/flood"
    pcp_spawn setpriv --reuid 54321 "$PRIVATE/linger" "$socket" >>"$PRIVATE/flood"
    eventually 10 grep connected "$PRIVATE/flood"
    pcp_spawn setpriv --reuid nobody "$PRIVATE/connections" "$socket" 0
    sleep 0.3
    hwperf pause -- true
    pcp_stop "${STARTED[@]: -3}"
    STARTED=("${STARTED[@]:0:${#STARTED[@]}-3}")
}

soak_configuration() {
    { printf '[sampling]\nevent = cpu-clock\nfrequency = %d\n[events]\nkept = faults\n' "$1" &&
        seq -f 'e%g = cs' "$2"; } | configure
}

all_sources_work() {
    local source
    for source in config counters sampling regions vmware pseudo; do
        value_is hwperf.source.state $source 0 || return
    done
}

@test "soak: helpers are stopped and killed, the socket flooded and the file edited, at random" {
    local helpers=(opener sampler profiler vmware pseudo) helper
    RANDOM=${SOAK_SEED:-20270102}
    soak_configuration 99 1
    AGENT_BUILD=$PROJECT/build vmware_up
    HWPERF_EVENTS=page-faults pcp_spawn "$SUBJECT" nest wait
    eventually 30 all_sources_work
    stalls_begin hwperf.{all,percpu,event,source,vmware,region} hwperf.sample.{count,function}
    for ((round = 0; round < ${SOAK_ROUNDS:-60}; round++)); do
        helper=${helpers[RANDOM % 5]}
        case $((RANDOM % 8)) in
        0 | 1) signal_helper STOP "$helper" ;;
        2) for helper in "${helpers[@]}"; do signal_helper CONT "$helper"; done ;;
        # Without its opener the agent ends, which limits.bats tests.
        3) [[ $helper == opener ]] || signal_helper KILL "$helper" ;;
        4) flood ;;
        5) soak_configuration $((99 + RANDOM % 2)) $((RANDOM % 400)) ;;
        6) hwperf pause -- true ;;
        7) rm -f "$PCP_RUN_DIR/hwperf.socket" ;;
        esac
        sleep "0.$((RANDOM % 4))"
    done
    for helper in "${helpers[@]}"; do signal_helper CONT "$helper"; done
    eventually 90 all_sources_work
    eventually 10 has_regions_of root
    value_is hwperf.event.missed kept 0
    never_stalled
}
