#!/usr/bin/env bats
# hwperf list, check and pause.
# shellcheck disable=SC2154 # run sets $stderr
load common

setup() {
    pcp_prepare
    hwperf=$AGENT_BUILD/hwperf
}

@test "list filters by name, description or pattern, whatever the case" {
    run -0 "$hwperf" list FAULTS
    [[ $output == *page-faults* && $output != *context-switches* ]]
    "$hwperf" list 'sched:*_switch' | grep -x '  sched:sched_switch'
    "$hwperf" list --plain "cpu's clock" | grep $'^cpu-clock\tnanoseconds\tcpu\t'
    run -1 "$hwperf" list no-such-thing
    [[ $output == *"no event"*no-such-thing* ]]
}

@test "check gives file, line and the nearest name for each mistake" {
    printf '%s\n' '[agent]' 'preset = core' '[events]' 'a = context-swiches' 'a = cs' 'b c = cs' \
        'd = sched:sched_swich' '[event]' 'e = cs' '[bandwidth]' 'node0.max = 70' >"$CONF"
    run -1 --separate-stderr "$hwperf" check "$CONF"
    [[ $stderr == *"$CONF:2: "*"'presets'?"* ]]
    [[ $stderr == *"$CONF:4: "*"'context-switches'?"* ]]
    [[ $stderr == *"$CONF:5: 'a' is already set on line 4"* ]]
    [[ $stderr == *"$CONF:6: 'b c' cannot be part of"* ]]
    [[ $stderr == *"$CONF:7: "*"'sched:sched_switch'?"* ]]
    [[ $stderr == *"$CONF:9: "*"'events'?"* ]]
    [[ $stderr == *"$CONF:11: '70' is not a rate"* ]]
}

@test "check reads a draft that the agent would refuse, and says both" {
    printf '[events]\na = page-fautls\n' >"$PRIVATE/draft"
    chown nobody "$PRIVATE/draft"
    run -1 "$hwperf" check "$PRIVATE/draft"
    [[ $output == *"chown root"*"draft:2: "*"'page-faults'?"* ]]
}

@test "check passes an event that only this machine lacks" {
    printf '[events]\nreads = knl_unc_imc0::UNC_M_CAS_COUNT:RD\nlinks = uncore_upi/event=2/\n' >"$CONF"
    run -0 "$hwperf" check
    [[ $output == *reads*unsupported* ]]
}

@test "check fits 80 columns, and does not repeat itself" {
    "$hwperf" check | is_tidy
    printf '[agent]\npresets = core software bandwidth energy vmware analysis\n' >"$CONF"
    printf '[sampling]\nevent = cycles\ncompanion = instructions\n' >>"$CONF"
    run -0 "$hwperf" check
    is_tidy <<<"$output"
    (($(unwrapped <<<"$output" | grep -o 'has no core PMU' | wc -l) <= 1))
}

@test "check refuses what is missing, not a file, or past a limit" {
    run -1 "$hwperf" check "$PRIVATE/absent"
    [[ $output == *"no such file"* ]]
    mkfifo "$PRIVATE/fifo"
    run -1 "$hwperf" check "$PRIVATE/fifo"
    [[ $output == *"not a regular file"* ]]
    truncate -s 10G "$CONF"
    run -1 "$hwperf" check
    [[ $output == *"larger than the limit of 1024 KiB"* ]]
    { echo '[events]' && seq -f 'e%g = LLC-stores' 4097; } >"$CONF"
    run -1 "$hwperf" check --root / "$CONF"
    [[ $output == *"$CONF:4098: more than the limit of 4096 events"* ]]
}

@test "a mistyped command or option is named" {
    run -2 "$hwperf" chekc
    [[ $output == *"did you mean 'check'?"* ]]
    run -2 "$hwperf" check --rot /
    [[ $output == *--rot* ]]
    run -2 "$hwperf" calibrate -t 0
    [[ $output == *"--time must be"* ]]
}

@test "help and errors are plain ASCII in the C locale" {
    LC_ALL=C run -0 "$hwperf" check --help
    [[ $output == *'hwperf check [OPTION...] [FILE]'* ]]
    LC_ALL=C run -2 "$hwperf" calibrate -t soon
    [[ $output == *'"soon"'* ]]
}

@test "pause passes the command's status, arguments and streams through" {
    pcp_up
    run -7 "$hwperf" pause -- sh -c 'exit 7'
    [[ $(echo in | "$hwperf" pause sh -c 'cat; echo "$@"' - -- -x) == $'in\n-- -x' ]]
    run -143 "$hwperf" pause -- sh -c 'kill $$'
    run -127 "$hwperf" pause -- no-such-command
    run -125 "$hwperf" pause
}

@test "only root and the configured group may pause" {
    pcp_up
    as_member=(setpriv --reuid nobody --regid nogroup --groups 4242)
    run -125 "${as_member[@]}" hwperf pause -- echo ran
    [[ $output == *pause_group* && $output != *ran ]]
    printf '[agent]\npause_group = 4242\n' | configure
    eventually 10 "${as_member[@]}" hwperf pause -- true
    run -125 setpriv --reuid nobody --regid nogroup --clear-groups hwperf pause -- true
}

@test "with no agent, pause just runs the command" {
    run -0 --separate-stderr "$hwperf" pause -- echo ran
    [[ $output == ran && $stderr == *"nothing to pause"* ]]
}

@test "bash completes commands and their options" {
    # shellcheck source=share/hwperf.bash
    . "$PROJECT/share/hwperf.bash"
    COMP_WORDS=(hwperf c) COMP_CWORD=1
    _hwperf
    [[ ${COMPREPLY[*]} == "check calibrate convert" ]]
    COMP_WORDS=(hwperf check --r) COMP_CWORD=2
    _hwperf
    [[ ${COMPREPLY[*]} == --root ]]
}
