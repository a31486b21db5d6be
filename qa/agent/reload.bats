#!/usr/bin/env bats
# Editing the configuration under a running agent and a running pmlogger.
load common

events() {
    { echo "[events]" && printf '%s\n' "$@"; } | configure
}

state_becomes() {
    eventually 10 value_is hwperf.event.state "$@"
}

archive_has() {
    pmdumplog "$1" "$2" | grep -q ' value [0-9]'
}

@test "saving in place, by rename and through a link all apply, as does SIGHUP" {
    pcp_up
    printf '[events]\nfirst = faults\n' >"$CONF"
    state_becomes first 0
    events 'second = faults'
    state_becomes second 0
    value_is hwperf.event.state first 6

    mkdir "$PRIVATE/elsewhere"
    printf '[events]\nthird = faults\n' >"$PRIVATE/elsewhere/conf"
    ln -sf "$PRIVATE/elsewhere/conf" "$CONF"
    state_becomes third 0
    echo 'fourth = faults' >>"$PRIVATE/elsewhere/conf"
    state_becomes fourth 0

    # Nothing tells of a change while its writer has the file open.
    sleep 1
    exec 5>>"$PRIVATE/elsewhere/conf"
    echo 'fifth = faults' >&5
    kill -HUP "$(agent_pid)"
    state_becomes fifth 0
    exec 5>&-
    rm "$CONF"
    state_becomes fifth 6
}

@test "a directory that is made later is found" {
    rmdir "${CONF%/*}"
    pcp_up
    mkdir "${CONF%/*}"
    events 'late = faults'
    state_becomes late 0
}

@test "untouched events count on through reloads, without a gap" {
    events 'clock = cpu-clock'
    pcp_up
    pcp_spawn rates -t 60 -e 5 hwperf.percpu.clock >"$PRIVATE/rates" 2>"$PRIVATE/began"
    watcher=$!
    eventually 10 grep watching "$PRIVATE/began"
    for i in {1..6}; do
        events "other$i = faults" 'clock = cpu-clock'
        state_becomes "other$i" 0
    done
    pcp_stop "$watcher"
    read -r _ _ rate falls gaps _ <"$PRIVATE/rates"
    ((falls == 0 && gaps == 0))
    within 1 1e9 "$rate"
}

@test "an event that is removed and comes back starts again from zero" {
    events 'faults = faults'
    pcp_up
    workload faults 100000
    before=$(value hwperf.all.faults)
    events
    state_becomes faults 6
    value_is hwperf.all.faults '' ''
    events 'faults = minor-faults'
    state_becomes faults 0
    (($(value hwperf.all.faults) < before && before >= 100000))
}

@test "a file that does not parse leaves the last good one in force" {
    events 'kept = faults'
    pcp_up
    printf '[agent]\npresets = none\n[events\n' | configure
    eventually 10 value_is hwperf.source.state config 3
    value_is hwperf.source.reason config "$CONF:3: *last good*"
    value_is hwperf.event.state kept 0
    value_is hwperf.event.state page_faults 0
    events 'kept = faults'
    eventually 10 value_is hwperf.source.state config 0
}

@test "a bad event disables only itself" {
    events 'before = faults' 'typo = page-fautls' '9lives = faults' 'after = cs'
    pcp_up
    value_is hwperf.event.state before 0
    value_is hwperf.event.state after 0
    value_is hwperf.event.state typo 2
    value_is hwperf.source.reason config "*$CONF:4: '9lives'*$CONF:3: *did you mean 'page-faults'*"
}

@test "a file that others can write to is refused" {
    events 'theirs = faults'
    chmod 666 "$CONF"
    pcp_up
    value_is hwperf.source.reason config '*others can write*'
    value_is hwperf.event.state theirs ''
    chmod 644 "$CONF"
    state_becomes theirs 0
}

@test "a NAME cannot change its units, even across a restart" {
    events 'mine = faults'
    pcp_up
    restart_agent
    events 'mine = cpu-clock' 'cycles = task-clock'
    state_becomes mine 2
    value_is hwperf.event.reason mine "$CONF:2: *choose another NAME"
    value_is hwperf.event.state cycles 2
    pminfo -d hwperf.all.mine | grep 'Units: count$'
    run -1 hwperf check
    [[ $output == *"$CONF:2: "*"choose another NAME"* ]]
}

@test "pmlogger picks up a new NAME, and survives its removal and a restart" {
    pcp_up
    pcp_start_logger "$PRIVATE/archive" '100 msec' hwperf.all
    events 'fresh = faults'
    eventually 10 archive_has "$PRIVATE/archive" hwperf.all.fresh
    events
    state_becomes fresh 6
    restart_agent
    events 'later = faults'
    eventually 10 archive_has "$PRIVATE/archive" hwperf.all.later
    kill -0 "$LOGGER_PID"
}

@test "archives from before and after an edit merge, and each name has its own data" {
    events 'clock = cpu-clock' 'gone = faults' 'none = emulation-faults'
    pcp_up
    pcp_start_logger "$PRIVATE/before" '100 msec' hwperf
    eventually 10 archive_has "$PRIVATE/before" hwperf.all.gone
    pcp_stop "$LOGGER_PID"

    events 'added = cs' 'none = emulation-faults' 'clock = cpu-clock'
    restart_agent
    pcp_start_logger "$PRIVATE/after" '100 msec' hwperf
    eventually 10 archive_has "$PRIVATE/after" hwperf.all.added
    pcp_stop "$LOGGER_PID"

    pmlogextract "$PRIVATE"/{before,after,merged}
    values() {
        pmdumplog "$PRIVATE/$1" "hwperf.all.$2" | awk '/ value [0-9]/ { print $NF }'
    }
    [[ $(values merged none | sort -u) == 0 ]]
    [[ $(values merged gone) == "$(values before gone)" ]]
    [[ $(values merged added) == "$(values after added)" ]]
    [[ $(values merged clock) == "$(values before clock && values after clock)" ]]
}

@test "a damaged file of identifiers is reported and left as it is" {
    saved=$PCP_VAR_DIR/config/pmda/hwperf.identifiers
    printf '[hwperf]\nformat=2\n' >"$saved"
    events 'mine = faults'
    pcp_up
    value_is hwperf.event.state mine 0
    value_is hwperf.source.reason config "$saved: damaged, or written by a later release*"
    [[ $(<"$saved") == $'[hwperf]\nformat=2' ]]
}

@test "reloading does not grow the agent" {
    AGENT_BUILD=$PROJECT/build pcp_up
    agent=$(agent_pid)
    reload() {
        for ((i = 0; i < $1; i++)); do
            events "turn$((i % 2)) = faults"
            kill -HUP "$agent"
            state_becomes "turn$((i % 2))" 0
        done
        awk '/^RssAnon/ { n += $2 } END { print n }' "/proc/"{"$agent","$(pgrep -P "$agent" opener)"}/status
    }
    before=$(reload 10)
    # Two tasks that happen to overlap leave a second stack behind. A leaked plan is 10 KiB.
    (($(reload 80) - before <= 64))
}
