#!/usr/bin/env bats
# What release 0.1.0 stored, and what was written from its manual, with today's build. Its agent ran
# on the lab's Skylake, where CPU N has 2e9 * (N + 1) cycles a second and node N reads 6000 * (N + 1) MiB/s.
load common
load ../lib/clients
load ../library/library

OLD=$PROJECT/qa/released/0.1.0

@test "its archive replays the true rates, in today's ratios, views and rules" {
    clients_prepare
    run -0 --separate-stderr pmrep -a "$OLD/archive" -S 2 -t 10 -s 2 :hwperf-memory
    within 3 12000 "$(cell node1 'read MiB/s' <<<"$output")"
    within 3 "$(jq -n '9000 * 1048576 / 76.8e9 * 100')" "$(cell node0 %peak <<<"$output")"
    run -0 --separate-stderr pmrep -a "$OLD/archive" -S 2 -t 10 -s 2 :hwperf-cpu
    within 3 0.5 "$(cell node1 IPC <<<"$output")"
    run -0 --separate-stderr pmrep -a "$OLD/archive" -S 2 -t 10 -s 2 :hwperf-top-counters
    [[ $output == *"[kernel]:native_safe_halt"* ]]
    [[ $(alerts "$OLD/archive" bandwidth_peak threshold 10) == *near*node0* ]]
    within 1 3000 "$(pmval -U "$OLD/archive" -r -i root/program/tracking hwperf.region.exclusive.page_faults | awk 'END { print $2 }')"
}

@test "hwperf top replays that archive" {
    run -0 --separate-stderr hwperf top -a "$OLD/archive" -t 8 -n 1 -b
    [[ $output == *IPC\ 0.50* && $output =~ node1.*\ 1(8\.[5-9]|9\.[0-2])\ GB/s ]]
}

@test "with its identifiers and configuration, every recorded metric keeps its PMID and descriptor" {
    cp "$OLD/hwperf.identifiers" "$PCP_VAR_DIR/config/pmda"
    configure <"$OLD/hwperf.conf"
    pcp_up
    value_is hwperf.source.state config 0
    mapfile -t recorded < <(pminfo -a "$OLD/archive" hwperf)
    [[ ${recorded[*]} == *hwperf.perunit.imc_reads* ]]
    diff <(pminfo -md -a "$OLD/archive" "${recorded[@]}") <(pminfo -md "${recorded[@]}")
}

@test "its report opens whole, and a program that was built with its header counts the same today" {
    cc -O1 "$OLD/program.c" -L"$PROJECT/build" -lhwperf -o program
    HWPERF_EVENTS='' LD_LIBRARY_PATH=$PROJECT/build ./program
    for report in "$OLD/report.gz" report; do
        faults_are tracking 3000 3000 "$report"
        within 2 300 "$(query '[.samples[] | select(.region == "tracking").samples] | add' "$report")"
        says '3 4' '"\(region("tracking").calls) \(.calls | length)"' --calls "$report"
    done
}
