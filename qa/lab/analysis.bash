# shellcheck shell=bash
# Holds the presets of `analysis` to perf, by the lines "# let" and "# expect" of platforms/analysis/*.
# shellcheck source=qa/lab/perf.bash
. "$PROJECT/qa/lab/perf.bash"
PARAMETERS=/sys/module/labpmu/parameters
PERF=perf
SUBTREES=(topdown flops cache numa latency link io idle) # those that are judged

count_only() {
    printf '[agent]\npresets = %s\n' "$*" | configure
}

holds_no_counters() {
    [[ $(counter_descriptors "$(agent_pid)") == 0 ]]
}

stop_counting() {
    count_only none
    eventually 60 holds_no_counters
}

# become FAMILY [LINE...]: loads its PMUs, and one that counts the nanoseconds of work. The lines are
# added to those of its CPUs.
become() {
    local vendor family model
    if [[ -d $PARAMETERS ]]; then
        stop_counting && eventually 60 busybox rmmod labpmu || return
    fi
    {
        "$PROJECT/qa/lab/expand-platform" "$PROJECT/qa/lab/platforms/analysis/$1"
        printf '%s\n' 'pmu machine 1 work' 'format event config:0-7' 'rate 1 1000000000' 'second 1 1000000000'
    } | awk -v lines="$(printf '%s\\n' "${@:2}")" '/^pmu/ && ++pmus == 2 { print lines } { print }' >/tmp/family
    load_platform /tmp/family || return
    read -r _ _ vendor family model _ < <(grep '^# cpuinfo' /tmp/family)
    printf -v PERF_CPUID '%s-%d-%X-4' "$vendor" "$family" "$model"
    export PERF_CPUID
    if [[ ! -f /tmp/tsc_rate ]] && grep -q residency /tmp/family; then
        for _ in 1 2 3; do perf_rates msr/tsc/; done | sort -n | sed -n 2p >/tmp/tsc_rate
    fi
}

# The lines that concern SUBTREES, with the definitions first.
claims() {
    local IFS='|'
    sed -n 's/^# let /let /p' /tmp/family
    sed -nE "s/^# (expect (${SUBTREES[*]})\.)/\1/p" /tmp/family
}

# arguments_of FUNCTIONS: in the claims, with commas between.
arguments_of() {
    claims | grep -oE "\b($1)\([^()]+\)" | sed 's/.*(//; s/)//' | sort -u | paste -s -d ,
}

# set_loads FIRST SECOND
set_loads() {
    echo "$1" >$PARAMETERS/load
    echo "$2" >$PARAMETERS/second_load
}

# perf_counts STAGE...: perf counts the loads of each "FIRST SECOND" in turn. They must be 0 before,
# and are afterwards. They run only while all its events count, so no stall of the emulator is in
# the answer.
perf_counts() {
    local metrics events stage script=
    metrics=$(arguments_of 'percent|ratio|count|per_second|duration')
    events=$(arguments_of 'event|residency')
    for stage in "$@" '0 0'; do
        script+="${script:+; sleep 0.1; }echo ${stage% *} >$PARAMETERS/load; echo ${stage#* } >$PARAMETERS/second_load"
    done
    : >/tmp/perf.json
    "$PERF" stat -j -a -o /tmp/perf.json ${metrics:+-M "$metrics"} -e "${events:+$events,}work/event=1/" \
        sh -c "$script"
}

# About the usual load, with a counter for every event.
ask_perf() {
    echo 1 >$PARAMETERS/roomy
    set_loads 0 0
    perf_counts '100 0'
    echo 0 >$PARAMETERS/roomy
    set_loads 100 0
}

count_distinct() {
    sort -u /sys/devices/system/cpu/cpu*/topology/"$1" | wc -l
}

# claims_hold [shares]: whether the last measurement is within 1% of perf's last answer, in all that
# either has, or only in the shares of top-down.
claims_hold() {
    claims | sed -E '
        s/\b([a-z_]+)\(([^()]+)\)/\1("\2")/g
        s/ ([a-z]+\.[a-z_0-9]+)/ ours("\1")/g
        s/^let (.*)/END { \1 }/
        s/^expect (.*) = (.*)/END { expect(\1, \2) }/
        $ a END { conclude() }' >/tmp/claims.awk
    awk -v only_shares="${1:-}" -v cores="$(count_distinct core_cpus)" -v packages="$(count_distinct package_cpus)" \
        -v tsc_rate="$(cat /tmp/tsc_rate 2>/dev/null)" -f "$PROJECT/qa/lab/analysis.awk" \
        -f /tmp/claims.awk /tmp/perf.json /tmp/rates
}

has_values() {
    ! pminfo -f "$@" 2>&1 | grep -B 1 'No value\|Error'
}

serves_nothing() {
    ! pminfo -f "${@/#/hwperf.}" | grep ' value [0-9]'
}

# Waits for a value of each figure that is expected.
figures_are_served() {
    local figures
    mapfile -t figures < <(claims | sed -nE 's/^expect ([a-z]+)\.([a-z_0-9]+).*/hwperf.\1.all.\2/p')
    eventually 60 has_values "${figures[@]}"
}

# agrees [shares]: measures beside a client that fetches every 20 ms. A stall of the emulator at either end of a window
# is an error that a longer window makes smaller, whereas that of a wrong formula stays.
# shellcheck disable=SC2120
agrees() {
    local seconds
    figures_are_served || return
    for seconds in 1.5 4 10 25; do
        measure -t $seconds -e 20 "${SUBTREES[@]/#/hwperf.}"
        claims_hold "$@" && return
        echo "... over $seconds s"
    done
    false
}
