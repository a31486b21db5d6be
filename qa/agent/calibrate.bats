#!/usr/bin/env bats
# hwperf calibrate, and the peak that it measures.
load common

setup() {
    pcp_prepare
    hwperf=$AGENT_BUILD/hwperf
}

@test "a client gets the peak or the reason why there is none" {
    pcp_up
    eventually 20 value_is hwperf.source.reason bandwidth '?*'
    reason=$(value hwperf.bandwidth.max_reason node0)
    if [[ -z $(value hwperf.bandwidth.max node0) ]]; then
        [[ $reason == ?*"; set nodeN.max under [bandwidth]"* ]]
    else
        [[ -z $reason ]]
    fi
    printf '[agent]\npresets = software\n' | configure
    eventually 20 value_is hwperf.bandwidth.all.max_reason '' '*not among the presets'
    printf '[bandwidth]\nnode0.max = 10 GB/s\n' | configure
    eventually 20 value_is hwperf.bandwidth.max node0 10000000000
    pminfo -f hwperf.bandwidth.max_reason | grep -F '"node0"] value ""'
}

@test "the floating-point loops do as many operations as they claim" {
    grep -qw fma /proc/cpuinfo || skip "this processor has no FMA"
    run -0 loads flops
    ((${#lines[@]} >= 6))
}

@test "the random branches cannot be predicted, and the others can" {
    run -0 loads branches
    ((${#lines[@]} == 2))
}

@test "the report covers every preset, and names neither the host nor the user's files" {
    printf '[bandwidth]\ntotal = knl_unc_imc0::UNC_M_CAS_COUNT:RD\nbytes_per_count = 64\n' >"$PRIVATE/secret.conf"
    run --separate-stderr unshare --uts sh -c 'echo secret-host >/proc/sys/kernel/hostname && exec "$@"' - \
        "$hwperf" calibrate --json -t 0.1 "$PRIVATE/secret.conf"
    # shellcheck disable=SC2154 # run sets it
    [[ $status == [01] && $stderr != *Sanitizer* && $stderr != *"runtime error"* ]]
    [[ $output == *hwperf.conf:2:* && $output != *secret* && $output != *"$PRIVATE"* ]]
    jq -e --arg kernel "$(uname -r)" --argjson status "$status" '
        .version == 1 and .kernel.release == $kernel and (.verdict == "agrees") == ($status == 0) and
        [.presets[].name] == ["bandwidth", "core", "topdown", "flops", "cache", "numa", "latency", "links"] and
        all(.presets[]; .reason != "")' <<<"$output"
}

@test "--only takes presets that a load proves, and names a mistake" {
    run --separate-stderr "$hwperf" calibrate --json -t 0.1 --only 'Links, core'
    jq -e '[.presets[].name] == ["core", "links"]' <<<"$output"
    run -2 "$hwperf" calibrate --only flop
    [[ $output == *"did you mean 'flops'?"* ]]
    run -2 "$hwperf" calibrate --only idle
    [[ $output == *"no load proves 'idle'"*topdown* ]]
    run -2 "$hwperf" calibrate --only ,
    [[ $output == *"names no preset"* ]]
}
