#!/usr/bin/env bats
# Who is doing it, through PCP's clients: the lab records ten workloads as pmlogconf says to, and the
# tests replay them here.
#
# Nine mostly sleep. The tenth spins on CPU 1, which in a second runs 4000 million cycles, half as
# many instructions, and misses the last-level cache 20 million times. Node 1 is at 90% of its peak.
# In "gaps" the counters are paused, and then the preset is switched off and on.
load ../agent/common
load ../lib/clients
load ../lib/resctrl
load ../lib/series

OUT=$BATS_FILE_TMPDIR
NOISY=/system.slice/docker-$(printf %064d 7).scope

setup_file() {
    pcp_prepare
    clients_prepare
    pcp_up
    logger_config "$OUT/default.conf"
    pcp_down
    cd "$PROJECT" && qa/lab/run-guest --platform skx --cores 1 --timeout 900 --out "$OUT" qa/pcp/record-workloads 3>&-
}

setup() {
    pcp_prepare
    clients_prepare
}

# values ARCHIVE METRIC [INSTANCE]: one to a line, at each half second; nan and N/A too.
values() {
    pmval -a "$OUT/$1" -t 0.5 -f 4 -w 24 ${3:+-i "$3"} "hwperf.$2" |
        awk '/^[0-9][0-9]:/ { print $2 ~ /^[0-9]/ ? $2 : "none" }'
}

# A CPU of the lab can stand still for a while, which moves counts from one record to the next.
median() {
    grep -v none | sort -n | awk '{ value[NR] = $1 } END { print value[int(NR / 2) + 1] }'
}

# typically ARCHIVE METRIC VALUE: for the noisy workload.
typically() {
    echo "$2"
    within 5 "$3" "$(values "$1" "$2" "$NOISY" | median)"
}

@test "the default archive gives a workload's true ratios, and its name" {
    typically busy derived.workload.cpus 1
    typically busy derived.workload.dram_estimate $((64 * 20000000))
    typically busy derived.percgroup.ipc 0.5
    typically busy derived.percgroup.cache_mpki 10
    typically busy derived.percgroup.branch_mpki 5
    pmdumplog -e "$OUT/busy" | grep '"container":"shredder"'
}

@test "top names the workloads of an archive, also a container that is newer than it" {
    run -0 hwperf top -a "$OUT/busy" --table workloads --json
    diff <(jq -r '.workloads[]?.name | select(test("^(container|job|VM) "))' <<<"$output" | grep -v ' 0000' | sort -u) \
        <(printf '%s\n' 'container '{shredder,latecomer} 'job 42' 'VM db' | sort)
}

@test "the view has the noisy one first, and every workload but nothing that only holds others" {
    run -0 --separate-stderr pmrep -a "$OUT/busy" -t 0.5 :hwperf-workloads
    [[ -z $stderr ]]
    (($(wc -L <<<"$output") <= 80))
    [[ $(awk '$3 ~ /^[0-9]/ && $1 != time { time = $1; print $2 }' <<<"$output" | sort | uniq -c | sort -n | tail -n 1) == */docker-0000* ]]
    within 5 1221 "$(awk '/docker-0000/ && NF == 6 { print $6 }' <<<"$output" | median)"

    # One of them came and went between two records.
    run -0 pmrep -a "$OUT/busy" -t 0.5 -X "$(printf %200s workload)" :hwperf-workloads
    diff <(awk '$3 ~ /^[0-9]/ { print $2 }' <<<"$output" | sort -u) <(printf '%s\n' "$NOISY" '[root]' \
        /system.slice/{quiet{1..5},brief}.service /user.slice/user-1000.slice \
        /system.slice/slurmstepd.scope/job_42 /machine/qemu-1-db.libvirt-qemu "/libpod_parent/libpod-$(printf %064d 9)" \
        "/kubepods.slice/kubepods-pod$(printf %032d 1).slice/crio-$(printf %064d 8).scope" | sort)
    values busy derived.workload.cpus /system.slice/brief.service | grep '[1-9]'
}

@test "the alert names the noisy one, and only while a node is near its peak" {
    # The lab's own processes are in the root, and can make a third of the traffic.
    run -0 alerts "$OUT/busy" bandwidth_workload share 45
    grep -F "%traffic[$NOISY]@" <<<"$output" | grep -E '^Heavy DRAM user .* ([5-9][0-9]|100)'
    [[ $output != *quiet* && $output != *'.slice]'* && $output != *'[/]'* && $output != *package* ]]
    run ! grep 'hwperf\|syntax' "$PRIVATE/log/pmie.log"
    [[ $(alerts "$OUT/busy" bandwidth_workload threshold 150) != *Heavy* ]]
}

@test "so it does where only packages have values" {
    printf 'indom 397.2 { inst %d -> delete }\n' 0 1 >"$PRIVATE/rewrite"
    "$BINADM/pmlogrewrite" -c "$PRIVATE/rewrite" "$OUT/busy" "$PRIVATE/packages"
    run -0 alerts "$PRIVATE/packages"
    [[ $output == *"%traffic[$NOISY]@"* && $output == *'while a package'* && $output != *NUMA* ]]
}

@test "a replay has no ratio in a gap, though PCP holds the last rate through it" {
    # is_silent METRIC STATE_METRIC INSTANCE STATE: while in that state, but not afterwards.
    is_silent() {
        paste <(values gaps "$2" "$3") <(values gaps "derived.$1" "$NOISY") | tee /dev/stderr |
            awk -v state="$4" '$1 == state { steps++; wrong += $2 != "none" }
                steps && $1 != state && $2 != "none" { after++ } END { exit wrong || !steps || !after }'
    }
    for metric in workload.dram_estimate percgroup.{ipc,cache_mpki}; do
        is_silent "$metric" event.state cycles 5
    done
    for metric in workload.cpus percgroup.ipc; do
        is_silent "$metric" source.state cgroups 2
    done
}

@test "a workload has the true ratios of the analysis presets" {
    # From the rates in qa/pcp/analysed-platform.
    set -- retiring_percent 30 bad_speculation_percent 11 frontend_percent 19 backend_percent 40 \
        memory_percent 25 core_percent 15 gflops 14 l2_mpki 25 llc_mpki 10 dtlb_mpki 2 itlb_mpki 0.4 \
        remote_percent 25
    while (($#)); do
        typically analysis "derived.percgroup.$1" "$2"
        shift 2
    done
}

@test "pmproxy answers the dashboard, in the lab and on a made-up resctrl" {
    [[ -f $OUT/lacking && ! -s $OUT/lacking ]]
    resctrl_prepare
    resctrl_set / 0 3 2 1
    resctrl_up
    pcp_start_proxy
    mapfile -t wanted < <(queries workloads)
    has_resctrl() { lacking=$(lacks_live_values "${wanted[@]}") && [[ $lacking != *resctrl* ]]; }
    eventually 30 has_resctrl
}
