#!/usr/bin/env bats
# hwperf pause --hold and hwperf resume. The lab shows what they do to the counters.
load common
hwperf=$PROJECT/build/sanitized/hwperf

# held_by SCOPE NAMES
held_by() {
    value_is hwperf.source.reason config "*lent out the $1 counters, until 'hwperf resume' of $2"
}

is_not_paused() {
    [[ $(value hwperf.source.reason config) != *lent* ]]
}

@test "holds add up, show in the reasons, and outlast the agent" {
    pcp_up
    "$hwperf" pause --core --hold job9
    held_by core job9
    "$hwperf" pause --hold job10
    "$hwperf" pause --hold job10
    "$hwperf" pause -- true
    held_by hardware 'job9, job10'
    restart_agent KILL
    held_by hardware 'job9, job10'
    "$hwperf" resume job10
    held_by core job9
    "$hwperf" resume job9
    is_not_paused
    restart_agent
    is_not_paused
}

@test "a hold can begin and end while there is no agent, whatever the umask" {
    (umask 077 && "$hwperf" pause --hold early)
    "$hwperf" pause --hold over
    "$hwperf" resume over
    pcp_up
    held_by hardware early
    "$hwperf" resume early
    is_not_paused
}

@test "a hold of another boot does not count" {
    "$hwperf" pause --hold old
    sed -i "s/$(</proc/sys/kernel/random/boot_id)/$(</proc/sys/kernel/random/uuid)/" "$PCP_RUN_DIR/hwperf.hold.old"
    pcp_up
    is_not_paused
}

@test "resuming what is not held says so, and does not fail an epilog" {
    pcp_up
    run -0 "$hwperf" resume never
    [[ $output == *"no hold named never" ]]
}

@test "a hold needs a plain NAME, no command, and the right to pause" {
    pcp_up
    for name in '' ../up 'a b' "$(printf %064d 0)"; do
        run -125 "$hwperf" pause --hold "$name"
        [[ $output == *"1 to 63 letters"* ]]
        run -1 "$hwperf" resume "$name"
    done
    run -125 "$hwperf" pause --hold job -- echo ran
    [[ $output == *"not both"* && $output != *ran ]]
    run -2 "$hwperf" resume
    is_not_paused

    as_nobody=(setpriv --reuid nobody --regid nogroup --clear-groups hwperf)
    run -125 "${as_nobody[@]}" pause --hold mine
    "$hwperf" pause --hold job
    run -1 "${as_nobody[@]}" resume job
    [[ $output == *pause_group* ]]
    held_by hardware job
    printf '[agent]\npause_group = nogroup\n' | configure
    eventually 10 "${as_nobody[@]}" resume job
    is_not_paused
}

@test "the manual's prolog and epilog hold the counters for the jobs that ask" {
    for script in prolog epilog; do
        sed -n "\\,^# /etc/slurm/$script,,/^\`/p" "$PROJECT/docs/neighbours.md" | sed '$d' >"$PRIVATE/$script"
    done
    pcp_up
    SLURM_JOB_ID=7 SLURM_JOB_COMMENT=counters sh -e "$PRIVATE/prolog"
    SLURM_JOB_ID=8 sh -e "$PRIVATE/prolog"
    SLURM_JOB_ID=8 sh -e "$PRIVATE/epilog"
    held_by core job7
    SLURM_JOB_ID=7 sh -e "$PRIVATE/epilog"
    is_not_paused
}
