# shellcheck shell=bash
# What the scenarios about cgroups share. Metrics' names are below "hwperf.", and "-" is no instance.
# shellcheck source=qa/lab/guest.bash
. qa/lab/guest.bash
TOP=/sys/fs/cgroup
exec {REPORT}>&1
# Loading the program can keep an emulated CPU from the agent for longer than pmcd would wait.
PMCD_OPTIONS=(-q 60 -t 60)

# is_dividing PATTERN: the source has settled on that many events, and has values.
is_dividing() {
    local reason
    reason=$(value hwperf.source.reason cgroups)
    echo "$reason"
    [[ $reason == dividing\ time\ and\ $1\ events* && $reason != *changing* ]] && agent_answers &&
        value_is hwperf.percgroup.time / '[0-9]*'
}

# cgroups_with EVENTS PRESETS [LINE...]: saves a configuration, and waits until it is in force.
cgroups_with() {
    printf '%s\n' '[agent]' "presets = $2 cgroups" "${@:3}" | configure
    eventually 90 is_dividing "$1" || { tail "$PRIVATE"/log/{pmcd,hwperf}.log && false; }
}

accountant_pid() {
    pgrep -x hwperf-cgroups
}

# during "METRIC..." COMMAND...: one client fetches before and after it, for the functions below.
during() {
    local word metrics=() status=0 input
    for word in $1; do metrics+=("hwperf.$word"); done
    rm -f /tmp/around
    exec {input}> >(around hwperf.percgroup.time "${metrics[@]}" >/tmp/around)
    local client=$!
    eventually 60 grep -q ready /tmp/around && "${@:2}" {input}>&- || status=$?
    exec {input}>&-
    wait "$client" && return "$status"
}

# gain METRIC INSTANCE: by how much it rose, or nothing unless it had a value both times.
gain() {
    awk -v key="hwperf.$1 $2" '$1 " " $2 == key && $3 != "-" { printf "%.0f", $4 - $3; exit }' /tmp/around
}

# final METRIC INSTANCE
final() {
    awk -v key="hwperf.$1 $2" '$1 " " $2 == key { printf "%.0f", $4; exit }' /tmp/around
}

# rate_makes METRIC INSTANCE COUNT: that rate, over the time between the fetches, gives the count.
rate_makes() {
    awk -v key="hwperf.$1 $2" -v count="$3" '$1 " " $2 == key { rate = $4 } $1 == "seconds" {
        print key, "makes", rate * $3, "to", rate * $4, "and should make", count
        exit !(rate * $3 < count * 1.01 && rate * $4 > count * 0.99) }' /tmp/around
}

# in_cgroup PATH COMMAND...: becomes the command, so run it in a subshell.
in_cgroup() {
    mkdir -p "$TOP$1" && echo 0 >"$TOP$1/cgroup.procs" && exec "${@:2}"
}

# tenant_of PATH: prints the process of `tenant rounds` there.
tenant_of() {
    local pid
    for pid in $(<"$TOP$1/cgroup.procs"); do
        [[ $(<"/proc/$pid/comm") != tenant-* ]] || { echo "$pid" && return; }
    done
    false
}

# start_tenant PATH CPU FAULTS MILLISECONDS
start_tenant() {
    in_cgroup "$1" taskset -c "$2" tenant rounds "$3" "$4" >/dev/null 2>&1 &
    disown
    eventually 30 tenant_of "$1"
}

has_name() {
    [[ $(<"/proc/$1/comm") == "$2" ]]
}

# work PATH...: one round in each, all at once.
work() {
    local path pid
    local -A next
    for path; do
        pid=$(tenant_of "$path") || return
        next[$pid]=tenant-$(($(cut -d - -f 2 "/proc/$pid/comm") + 1))
    done
    kill -USR1 "${!next[@]}"
    for pid in "${!next[@]}"; do eventually 120 has_name "$pid" "${next[$pid]}" || return; done
}

work_repeatedly() {
    for _ in $(seq "${ROUNDS:-1}"); do work "$@" || return; done
}

# cpu_time PATH: in nanoseconds, by the scheduler's own accounts.
cpu_time() {
    awk '$1 == "usage_usec" { print $2 "000" }' "$TOP$1/cpu.stat"
}

# within_tries COMMAND...: for a measurement that a stall of the emulator can spoil.
within_tries() {
    for _ in {1..6}; do
        "$@" >/tmp/try 2>&1 && return
        tail -n 2 /tmp/try | sed 's/^/# tried again after: /' >&"$REPORT"
    done
    false
}

# round_counts "PATH..." [METRIC PERCENT PER_ROUND PER_SECOND]...: in $ROUNDS rounds, or one, each cgroup gains
# what is given for a round and for each second of its CPU time.
round_counts() {
    local paths=$1 path names='' i rows=("${@:2}")
    local -A before
    for ((i = 0; i < ${#rows[@]}; i += 4)); do names+=" ${rows[i]}"; done
    for path in $paths; do before[$path]=$(cpu_time "$path"); done
    # shellcheck disable=SC2086 # the paths are words
    during "$names" work_repeatedly $paths || return
    for path in $paths; do
        local microseconds=$((($(cpu_time "$path") - before[$path]) / 1000))
        for ((i = 0; i < ${#rows[@]}; i += 4)); do
            echo "${rows[i]}[$path]"
            within "${rows[i + 1]}" $((${ROUNDS:-1} * rows[i + 2] + rows[i + 3] * microseconds / 1000000)) \
                "$(gain "${rows[i]}" "$path")" || return
        done
    done
}

# counts "PATH..." ...: the same, as a test.
counts() {
    within_tries round_counts "$@"
}
