#!/usr/bin/env bats
# hwperf.region.*: applications' regions, through pmcd.
load common
load ../library/library

# served_faults_are INSTANCE INCLUSIVE EXCLUSIVE, within 1%.
served_faults_are() {
    within 1 "$2" "$(value hwperf.region.inclusive.page_faults "$1")" &&
        within 1 "$3" "$(value hwperf.region.exclusive.page_faults "$1")"
}

# Faster than value_is among many instances.
calls_are() {
    pminfo -f hwperf.region.calls | grep -Fq "\"$1\"] value $2"
}

@test "a parent around a child in 8 threads is right in the report, live, and after exit" {
    pcp_up
    HWPERF_EVENTS='faults page-faults minor-faults' start_subject nest wait
    eventually 10 value_is hwperf.region.calls root/subject/parent 8
    value_is hwperf.region.processes root/subject/parent 1
    served_faults_are root/subject/parent 32000 8000
    served_faults_are root/subject/child 24000 24000
    within 1 8000 "$(value hwperf.region.other.exclusive root/subject/parent/minor-faults)"
    value_is hwperf.region.exclusive.context_switches root/subject/parent ''

    kill -USR1 "$SUBJECT_PID" && wait "$SUBJECT_PID"
    faults_are parent 32000 8000
    faults_are child 24000 24000
    eventually 10 value_is hwperf.region.processes root/subject/parent 0
    served_faults_are root/subject/parent 32000 8000
    value_is hwperf.region.exclusive.time root/subject/parent "$(query 'region("parent").exclusive.time')"
    says true 'region("parent").inclusive.time == region("parent").exclusive.time + region("child").inclusive.time'
}

@test "totals add up over a crash, forked children and short runs that nobody fetched" {
    pcp_up
    start_subject nest wait
    kill -KILL "$SUBJECT_PID"
    "$SUBJECT" forks
    "$SUBJECT" nest
    "$SUBJECT" mismatch
    eventually 10 value_is hwperf.region.mismatches root/subject/never 1
    served_faults_are root/subject/parent 64000 16000
    served_faults_are root/subject/work 6000 6000
    value_is hwperf.region.calls root/subject/across 1
}

@test "the time of a region that is open flows, to the innermost only, and ends at the report's" {
    time_of() {
        value "hwperf.region.$1.time" "root/subject/$2"
    }
    has_passed() {
        (($(time_of "$1" "$2") > $3))
    }
    pcp_up
    start_subject stays-open
    eventually 30 value_is hwperf.region.calls root/subject/step 3
    own=$(time_of exclusive job)
    for sum in 'inclusive job' 'inclusive step' 'exclusive step'; do
        read -r extent region <<<"$sum"
        eventually 30 has_passed "$extent" "$region" $(($(time_of "$extent" "$region") + 200000000))
    done
    value_is hwperf.region.exclusive.time root/subject/job "$own"
    value_is hwperf.region.calls root/subject/job 0

    kill -USR1 "$SUBJECT_PID" && wait "$SUBJECT_PID"
    eventually 10 value_is hwperf.region.processes root/subject/job 0
    value_is hwperf.region.inclusive.time root/subject/job "$(query 'region("job").inclusive.time')"
    value_is hwperf.region.exclusive.time root/subject/step "$(query 'region("step").exclusive.time')"
}

@test "an application finds an agent that starts later, and one that restarts" {
    start_subject steps
    pcp_up
    eventually 30 value_is hwperf.region.calls root/subject/first 1
    # Asking for instances, as pmval does before it fetches, shows a region that is new.
    kill -USR1 "$SUBJECT_PID"
    eventually 10 pmval -r -s 1 -i root/subject/second hwperf.region.calls

    pcp_stop "$PMCD_PID"
    eventually 10 no_agent_remains
    pcp_start_pmcd
    eventually 30 value_is hwperf.region.calls root/subject/first 2
    served_faults_are root/subject/first 2000 2000
}

@test "the user comes from the socket, and names stay text" {
    pcp_up
    HWPERF_EVENTS=none HWPERF_REPORT='' as_user 54321 subject named $'a b/c,%\n\xff"é'
    HWPERF_EVENTS=none HWPERF_REPORT='' as_user "$(id -u nobody)" subject named plain
    eventually 10 value_is hwperf.region.calls '54321/subject/a%20b%2Fc%2C%25%0A%FF"é' 1
    eventually 10 value_is hwperf.region.calls nobody/subject/plain 1
}

@test "10,000 regions are served, and past a user's limit the source says so" {
    pcp_up
    export HWPERF_EVENTS='task-clock cpu-clock major-faults' HWPERF_REPORT=''
    "$SUBJECT" many 10000
    eventually 10 calls_are root/subject/region9999 2
    value_is hwperf.region.refusals '' 0
    [[ $(pmprobe hwperf.region.other.inclusive) == *' 30003' ]]

    "$SUBJECT" many 16000
    eventually 20 value_is hwperf.source.reason regions '*root met the limit of 50000*'
    [[ $(pmprobe hwperf.region.calls) == *' 12500' ]]
    HWPERF_EVENTS=none as_user 54321 subject named still
    eventually 10 calls_are 54321/subject/still 1
}

@test "a process that the agent has no connection for says so in its report" {
    pcp_up /usr/bin/setpriv --bounding-set -sys_resource /usr/bin/prlimit --nofile=1024:1024
    pcp_spawn connections "$HWPERF_SOCKET" 200 >held
    eventually 10 grep connected held
    # The agent hangs up with the greeting unread, before the process can read why.
    kill -STOP "$(agent_pid)"
    start_subject nest wait
    kill -STOP "$SUBJECT_PID"
    kill -CONT "$(agent_pid)"
    # Connections are answered in order.
    run hwperf pause -- true
    kill -CONT "$SUBJECT_PID"
    kill -USR1 "$SUBJECT_PID" && wait "$SUBJECT_PID"
    says 'not in PCP: the agent takes at most 128 connections' '.warnings[]'
}
