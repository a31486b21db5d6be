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
