# shellcheck shell=bash
# What the tests and benchmarks of sampling share. It needs qa/lib/pcp.bash.
# shellcheck disable=SC2034 # for the caller
HOT=$PROJECT/build/sampling/hot

# sample SETTING...: writes the configuration, with those lines under [sampling].
sample() {
    printf '%s\n' '[agent]' 'presets = none' '[sampling]' "$@" | configure
}

# sampling_is STATE [REASON]: waits for that state, and a reason that matches the glob.
sampling_is() {
    eventually 30 value_is hwperf.source.reason sampling "${2:-*}" &&
        eventually 30 value_is hwperf.source.state sampling "$1"
}

# The project may lie in a private directory, from which no names are served.
publish_workload() {
    install -D -t "$PRIVATE/bin" "$PROJECT"/build/sampling/hot*
    HOT=$PRIVATE/bin/hot
}

# sampling_up SETTING...
sampling_up() {
    sample "$@"
    publish_workload
    pcp_up && sampling_is 0
}

# Each fails with 1 if there is none, and with 2 if its parent is missing too.
sampler_pid() {
    pgrep -x hwperf-sampler -P "$(pgrep -x hwperf-opener -P "$(agent_pid)")"
}

profiler_pid() {
    pgrep -x hwperf-profiler -P "$(sampler_pid)"
}

# shares BREAKDOWN: prints "NAME VALUE" for each instance.
shares() {
    pminfo -f "hwperf.sample.$1" | sed -n 's/^ *inst \[[0-9]* or "\(.*\)"\] value /\1 /p'
}

# weight BREAKDOWN REGEX: the sum of the instances whose whole name matches.
weight() {
    shares "$1" | pattern="^($2)$" awk '$1 ~ ENVIRON["pattern"] { sum += $2 } END { printf "%.0f\n", sum }'
}

# took BREAKDOWN REGEX MILLISECONDS: waits until they have at least half of that time.
took() {
    eventually 20 weighs_at_least "$1" "$2" $(($3 * 500000))
}

weighs_at_least() {
    (($(weight "$1" "$2") >= $3)) || { echo "no $2 of $3 among:" && shares "$1" | sort -k 2nr | head -n 20 && false; }
}

# Whether, in one fetch, each of the three breakdowns and what it evicted add up to the total.
all_is_accounted_for() {
    pminfo -f hwperf.sample.{total,function,command,stack,evicted} | awk '
        /^hwperf/ { name = $1; sub(/.*\./, "", name) }
        / value / { sum[name] += $NF }
        END {
            for (name in sum) { printf "%s %.0f\n", name, sum[name]; n++; wrong += sum[name] != sum["total"] }
            exit wrong || n != 4 || !sum["total"]
        }'
}

is_stopped() {
    grep -q '^State:.T' "/proc/$1/status"
}

# debian_work PROGRAM ROUNDS [WRAPPER...]: a copy of sqlite3, xz or python3, called my-PROGRAM, works
# for some tenths of a second each round. Debian builds them without frame pointers.
debian_work() {
    local program=$PRIVATE/my-$1
    [[ -e $program ]] || cp "/usr/bin/$1" "$program"
    case $1 in
    sqlite3)
        "${@:3}" "$program" :memory: "create table t(a, b); create index i on t(b);
            with recursive n(x) as (select 1 union all select x + 1 from n limit $2 * 100000)
            insert into t select x, hex(randomblob(8)) from n; select count(distinct substr(b, 1, 5)) from t"
        ;;
    xz) for _ in $(seq "$2"); do head -c 1000000 /usr/bin/python3; done | "${@:3}" "$program" -T1 --lzma2=dict=256KiB ;;
    python3)
        PYTHONHOME=/usr "${@:3}" "$program" -c "import json, re
for _ in range($2 * 3):
    text = json.dumps([{'n': n, 's': str(n * n)} for n in range(30000)])
    sorted(json.loads(text), key=lambda row: row['s']), re.findall(r'\\d+7', text)"
        ;;
    esac >/dev/null
}

save_stacks() {
    shares stack | grep "^$1," >"$2"
}

# agreement_with_perf PROGRAM ROUNDS: prints what qa/sampling/agreement finds, for cpu-clock:u.
agreement_with_perf() {
    debian_work "$1" "$2" perf record -q -N -B -m 4M --call-graph dwarf,16384 -e cpu-clock:u -F 1999 -o "$PRIVATE/perf.data" --
    perf script -i "$PRIVATE/perf.data" -F ip,sym,dso --no-inline >"$PRIVATE/theirs" 2>/dev/null
    eventually 60 save_stacks "my-$1" "$PRIVATE/ours"
    "$PROJECT/qa/sampling/agreement" "$PRIVATE"/{theirs,ours}
}

# Prints the milliseconds of CPU time that a command takes.
cpu_time() {
    local TIMEFORMAT='%3U %3S'
    { time "$@" >/dev/null 2>&1; } 2>&1 | awk '{ print ($1 + $2) * 1000 }'
}

TICK=$((1000000000 / $(getconf CLK_TCK)))

# Adds to $nanoseconds all that a process and its descendants, living or ended, have taken. It runs
# no program, since the agent would pay for naming that and perf would not.
add_cpu_time_of() {
    local own fields children child
    read -r own _ <"/proc/$1/schedstat"
    read -ra fields <"/proc/$1/stat"
    read -ra children <"/proc/$1/task/$1/children" || :
    # Ended children's user and system time are each rounded down, which loses one tick on average.
    nanoseconds=$((nanoseconds + own + (fields[15] + fields[16] + (fields[10] > 0)) * TICK))
    for child in "${children[@]}"; do add_cpu_time_of "$child"; done
}
