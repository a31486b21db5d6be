#!/usr/bin/env bats
# resctrl, on trees that are made up after the kernel's resctrl.rst.
load common
load ../lib/clients
load ../lib/resctrl
load ../lib/series
load ../lib/stalls

ID=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef

setup() {
    pcp_prepare
    resctrl_prepare
}

# becomes FIGURE GROUP PATTERN
becomes() {
    eventually 30 value_is "hwperf.resctrl.$1" "$2" "$3"
}

groups_are() {
    [[ $(pminfo -f hwperf.resctrl.occupancy | sed -n 's/.* or "\(.*\)"\] value.*/\1/p' | LC_ALL=C sort | paste -sd ' ') == "$1" ]]
}

# labels_are GROUP JSON: those that the agent gives to that instance.
labels_are() {
    pminfo -l hwperf.resctrl.occupancy -f | grep -F " or \"$1\"] labels " | sed 's/^[^{]*//' |
        jq -ce '{level, cgroup, kind, unit, container, job} | with_entries(select(.value))' | tee /dev/stderr |
        jq -se --argjson wanted "$2" '. == [$wanted]'
}

@test "the source says why it has nothing, and finds a resctrl that is mounted later" {
    rmdir "$RESCTRL"
    resctrl_up
    value_is hwperf.source.state resctrl 1
    value_is hwperf.source.reason resctrl '*has no resctrl'
    mkdir "$RESCTRL"
    value_is hwperf.source.reason resctrl 'not mounted: mount -t resctrl *'
    mkdir "$RESCTRL/info"
    value_is hwperf.source.reason resctrl '*does not monitor'
    groups_are ''

    resctrl_set / 0 100 60 7
    value_is hwperf.source.state resctrl 0
    becomes total_bytes / 100
    run -0 unshare --mount "$PRIVATE/with-resctrl" hwperf check
    [[ $output =~ resctrl\ +working ]]
    chmod 700 "$RESCTRL"
    value_is hwperf.source.state resctrl 3
    chmod 755 "$RESCTRL"

    printf '[agent]\npresets = software\n' | configure
    eventually 30 value_is hwperf.source.state resctrl 2
    groups_are ''
}

@test "each group has the sum of its caches, and nothing is written" {
    resctrl_set / 0 1000 600 70
    resctrl_set / 1 20000000000 300 80
    resctrl_set /gold 0 50 40 30
    resctrl_set '/gold/mon_groups/a b' 0 5 4 3
    mkdir -p "$RESCTRL"/{info/L3_MON,locked,mon_data/{mon_L3_00/mon_sub_L3_00,mon_PERF_PKG_00}}
    echo 999 >"$RESCTRL/mon_data/mon_L3_00/mon_sub_L3_00/mbm_total_bytes"
    chmod -R a+w "$RESCTRL"
    before=$(find "$RESCTRL" -printf '%p %T@\n')
    resctrl_up

    eventually 30 groups_are '/ /gold /gold/mon_groups/a%20b'
    becomes total_bytes / 20000001000
    becomes local_bytes / 900
    becomes occupancy / 150
    becomes total_bytes /gold/mon_groups/a%20b 5
    [[ $(find "$RESCTRL" -printf '%p %T@\n') == "$before" ]]
    resctrl_set / 0 1500 700 10
    becomes total_bytes / 20000001500
    becomes occupancy / 90
    value_is hwperf.source.missed resctrl 0
}

@test "a word in place of a number is no value, also for the group above, and then a gap" {
    resctrl_set / 0 100 100 100
    resctrl_set /mon_groups/a 0 10 10 10
    resctrl_set /arm 0 7
    resctrl_up
    becomes total_bytes /arm 7
    value_is hwperf.resctrl.local_bytes /arm ''
    for word in Unavailable Error Unassigned; do
        resctrl_set /mon_groups/a 0 $word 20
        becomes total_bytes /mon_groups/a ''
        becomes local_bytes /mon_groups/a 20
        value_is hwperf.resctrl.total_bytes / ''
        value_is hwperf.source.reason resctrl '*no value for 1 of 3*'
        resctrl_set /mon_groups/a 0 5000
        becomes total_bytes /mon_groups/a 0
    done
    becomes total_bytes / 0
    value_is hwperf.source.missed resctrl '[1-9]*'
}

@test "a reset that the sum hides, a cache that goes, and a member that leaves or moves are gaps" {
    resctrl_set / 0 100
    resctrl_set /reset 0 100
    resctrl_set /reset 1 100
    resctrl_set /offline 0 100
    resctrl_set /offline 1 1
    for group in left from to grown; do
        resctrl_set /$group 0 100
        mkdir "$RESCTRL/$group/mon_groups"
    done
    resctrl_set /left/mon_groups/a 0 1
    resctrl_set /from/mon_groups/b 0 1
    resctrl_up
    becomes total_bytes /reset 200

    for group in reset offline left from to grown; do resctrl_set /$group 0 1000; done
    resctrl_set /reset 1 99
    mv "$RESCTRL/offline/mon_data/mon_L3_01" "$RESCTRL/left/mon_groups/a" "$PRIVATE"
    mv "$RESCTRL"/{from,to}/mon_groups/b
    resctrl_set ../new 0 1
    mv "$RESCTRL/../new" "$RESCTRL/grown/mon_groups"
    for group in reset offline left from to; do becomes total_bytes /$group 0; done
    becomes total_bytes /grown 1000
    resctrl_set /reset 1 104
    becomes total_bytes /reset 5
}

@test "a client gets no rate from a group and the next of that name" {
    fetch() {
        ask pmapi/fetch "context=$context" names=hwperf.resctrl.total_bytes |
            jq -e '.values[0].instances[].value | select(. != 1)'
    }
    resctrl_set / 0 1
    resctrl_set /job 0 100
    resctrl_up
    pcp_start_proxy
    context=$(ask pmapi/context "hostspec=127.0.0.1:$PMCD_PORT" polltimeout=600 | jq -e .context)
    eventually 30 fetch
    mv "$RESCTRL/job" "$PRIVATE"
    becomes total_bytes /job ''
    resctrl_set /job 0 5000
    becomes total_bytes /job 5000
    run ! fetch
    eventually 30 fetch
    (($(fetch || echo 0) < 100))

    # Also when nobody has seen it go.
    resctrl_set ../next 0 9000
    kill -STOP "$(agent_pid)"
    mv "$RESCTRL/job" "$PRIVATE/old" && mv "$RESCTRL/../next" "$RESCTRL/job"
    kill -CONT "$(agent_pid)"
    becomes total_bytes /job 0
}

@test "a group is labelled with the smallest workload that has its tasks" {
    tasks=()
    for cgroup in "/system.slice/docker-$ID.scope"{/a,/b} /system.slice/{db,db2}.service /init.scope; do
        resctrl_task "$cgroup"
        tasks+=("$TASK")
    done
    for group in / /one /two /all /cpus /late; do resctrl_set $group 0 1 1 1; done
    printf '%s\n' "${tasks[@]:0:2}" 4194305 | tee "$RESCTRL"/{,cpus/}tasks >"$RESCTRL/one/tasks"
    printf '%s\n' "${tasks[@]:2:2}" >"$RESCTRL/two/tasks"
    printf '%s\n' "${tasks[@]}" >"$RESCTRL/all/tasks"
    echo 0-1 >"$RESCTRL/cpus/cpus_list"
    resctrl_up

    becomes occupancy /one 1
    labels_are /one '{"level": "control", "cgroup": "/system.slice/docker-'$ID'.scope", "kind": "container",
        "unit": "docker-'$ID'.scope", "container": "0123456789ab"}'
    labels_are /two '{"level": "control", "cgroup": "/system.slice", "kind": "slice", "unit": "system.slice"}'
    for group in / /all /cpus /late; do labels_are $group '{"level": "control"}'; done
    echo "${tasks[2]}" >"$RESCTRL/late/tasks"
    eventually 60 labels_are /late '{"level": "control", "cgroup": "/system.slice/db.service",
        "kind": "service", "unit": "db.service"}'
}

@test "500 groups on 16 caches keep no client waiting, and nor does a read that hangs" {
    for cache in {0..15}; do resctrl_set / "$cache" 1 1 1; done
    mkdir -p "$RESCTRL"/mon_groups/{1..500}
    for group in "$RESCTRL"/mon_groups/*; do ln -s ../../mon_data "$group"; done
    AGENT_BUILD=$PROJECT/build resctrl_up
    stalls_begin hwperf.resctrl hwperf.source.state
    becomes total_bytes /mon_groups/500 16
    resctrl_set / 0 101
    becomes total_bytes /mon_groups/500 116

    mkdir -p "$RESCTRL/../stuck/mon_data/mon_L3_00"
    mkfifo "$RESCTRL/../stuck/mon_data/mon_L3_00/llc_occupancy"
    mv "$RESCTRL/../stuck" "$RESCTRL"
    eventually 60 value_is hwperf.source.state resctrl 3
    becomes occupancy / ''
    mv "$RESCTRL/stuck" "$PRIVATE"
    : >"$PRIVATE/stuck/mon_data/mon_L3_00/llc_occupancy"
    becomes occupancy / 16
    never_stalled 1000
}

@test "the default archive has the groups, and their view shows no rate across a reset" {
    logged() { pmdumplog "$PRIVATE/archive" hwperf.resctrl.local_bytes | grep -c "value $1$" | grep -qvx '[01]'; }
    # change TOTAL LOCAL: between two records.
    change() {
        kill -STOP "$logger"
        becomes occupancy / 2048
        resctrl_set / 0 "$@"
        becomes local_bytes / '?*'
        kill -CONT "$logger"
    }
    clients_prepare
    resctrl_set / 0 1000000 1000000 2048
    resctrl_up
    logger_config "$PRIVATE/config"
    pcp_spawn pmlogger -t 0.2 -c "$PRIVATE/config" -l "$PRIVATE/logger.log" "$PRIVATE/archive"
    logger=$!
    eventually 30 logged 1000000
    change 5000000 4000000
    eventually 30 logged 4000000
    change 900 100
    eventually 30 logged 0
    pcp_stop "$logger"

    run -0 --separate-stderr pmrep -a "$PRIVATE/archive" -t 0.1 :hwperf-resctrl
    [[ -z $stderr && $output == *NaN* ]]
    # Across the reset there is no column for the traffic.
    awk '$2 == "/" && NF >= 5 && $4 ~ /^[0-9]/ && $4 != "0.0" && $5 != "~" { rows++; wrong += $4 < 24 || $4 > 26 || $5 != 2 }
        END { exit wrong || !rows }' <<<"$output"
}
