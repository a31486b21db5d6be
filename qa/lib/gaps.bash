# shellcheck shell=bash
# PCP's tools watch a gap in steady rates, live and in an archive. It needs qa/lib/pcp.bash.
#
# A run is the files RUN.*. RUN.truth has lines of METRIC INSTANCE RATE, with names below "hwperf."
# and "-" for no instance. pmval and pmie, which take one at a time, watch the first.

# watched_metrics RUN
watched_metrics() {
    awk '!seen[$1]++ { print "hwperf." $1 }' "$1.truth"
}

# ask_TOOL RUN OPTION...: becomes that tool.
ask_pmval() {
    local metric instance
    read -r metric instance _ <"$1.truth"
    [[ $instance == - ]] || set -- "$@" -i "$instance"
    exec stdbuf -oL pmval -f 6 -w 30 "${@:2}" "hwperf.$metric"
}

ask_pmie() {
    local metric instance
    read -r metric instance _ <"$1.truth"
    [[ $instance == - ]] || metric+=" #'$instance'"
    exec stdbuf -oL pmie -q -v "${@:2}" <<<"rate_ = hwperf.$metric;"
}

ask_pmrep() {
    # shellcheck disable=SC2046 # one word for each metric
    PYTHONUNBUFFERED=1 exec pmrep -o csv -P 6 -y s "${@:2}" $(watched_metrics "$1")
}

# make_rules FILE SECONDS: the shipped rules, which print their alerts. After clients_prepare.
make_rules() {
    pmieconf -f "$1" modify global delta "$2 sec"
    sed -i 's/-> syslog/-> print/' "$1"
}

# observe RUN SECONDS LOGGER_CONFIG RULES: starts them all, and waits until each has some rates.
observe() {
    local run=$1 tool
    OBSERVERS=${#STARTED[@]}
    for tool in pmrep pmval pmie; do
        ask_$tool "$run" -t "$2" >"$run.$tool" 2>"$run.$tool.errors" 3>&- &
        STARTED+=($!)
    done
    pcp_spawn pmlogger -t "$2" -c "$3" -l "$run.log" "$run"
    pcp_spawn stdbuf -oL pmie -c "$4" >"$run.alerts" 2>"$run.alerts.errors"
    eventually 120 test -s "$run.0"
    await_samples "$run" 4
}

samples_of() {
    grep -c '^[0-9]' "$1.pmrep" || :
}

# await_samples RUN COUNT: until pmrep has printed that many more.
await_samples() {
    local wanted=$(($(samples_of "$1") + $2)) deadline=$((SECONDS + 120))
    until (($(samples_of "$1") >= wanted)); do
        ((SECONDS < deadline)) || return
        sleep 0.3
    done
}

# observe_end RUN: once all have rates again.
observe_end() {
    await_samples "$1" 6
    pcp_stop "${STARTED[@]:OBSERVERS}"
    STARTED=("${STARTED[@]:0:OBSERVERS}")
}

# Each of these turns a tool's output into lines of METRIC INSTANCE VALUE.
rates_of_pmval() {
    awk -v key="$(head -n 1 "$1.truth" | cut -d ' ' -f 1,2)" '
        /^samples/ { on = 1; next } on && NF { print key, $NF }'
}

rates_of_pmie() {
    awk -v key="$(head -n 1 "$1.truth" | cut -d ' ' -f 1,2)" '/^rate_/ { print key, $NF }'
}

rates_of_pmrep() {
    awk -F , 'NR == 1 { gsub(/"|hwperf\./, ""); split($0, names); next }
        { for (i = 2; i <= NF; i++) { key = names[i]; if (!sub(/-/, " ", key)) key = key " -"; print key, $i } }'
}

# Its average, least and greatest rates.
rates_of_pmlogsummary() {
    tr -d '[]"' | awk '{ sub(/^hwperf\./, ""); first = $2 ~ /^[0-9]/ ? 2 : 3
        for (i = first; i < first + 3; i++) print $1, first == 2 ? "-" : $2, $i }'
}

# true_or_none RUN TOOL: whether all that the tool printed, on standard input, is within 5% of the
# truth or is no number. Each value that it shows must have at least two numbers.
true_or_none() {
    "rates_of_$2" "$1" | awk -v tool="$2" '
        FILENAME != "-" { truth[$1 " " $2] = $3; next }
        !((key = $1 " " $2) in truth) { next }
        { shown[key] = shown[key] " " ($3 == "" ? "?" : $3) }
        $3 ~ /^-?([0-9]|inf)/ { numbers[key]++; wrong[key] += !(($3 - truth[key]) ^ 2 <= (truth[key] * 0.05) ^ 2) }
        END {
            for (key in truth) {
                if (tool == "pmrep" || key in shown) {
                    judged++
                    if (wrong[key] || numbers[key] < 2) { print tool ": " key " is " truth[key] ", not" shown[key]; bad = 1 }
                }
            }
            exit bad || !judged
        }' "$1.truth" -
}

# live_was_right RUN
live_was_right() {
    local tool status=0
    for tool in pmval pmrep pmie; do
        true_or_none "$1" $tool <"$1.$tool" || status=1
    done
    return $status
}

# records_are_right RUN: from each record to the next.
records_are_right() {
    pmlogsummary -mM -p 6 "$1" | true_or_none "$1" pmlogsummary &&
        ask_pmrep "$1" -u -a "$1" | true_or_none "$1" pmrep
}

# replay_is_right RUN SECONDS...: with each of those steps. They begin between two records, since PCP
# can miss a fall that a step ends just short of.
replay_is_right() {
    local step tool status=0
    for step in "${@:2}"; do
        for tool in pmval pmrep pmie; do
            ask_$tool "$1" -a "$1" -S "$(jq -n "$2 / 2")" -t "$step" | true_or_none "$1" $tool || { echo "in steps of $step s" && status=1; }
        done
    done
    return $status
}

# alerts_of RUN RULES: live and on the archive, without their times.
alerts_of() {
    { cat "$1.alerts" && pmie -z -a "$1" -c "$2" 2>/dev/null; } | sed -n 's/^.*[0-9]\{4\}: //p' | sort -u
}

# recorded RUN METRIC INSTANCE: its values, one to a line.
recorded() {
    pmval -U "$1" -r -w 24 -i "$3" "hwperf.$2" 2>/dev/null | awk '/^[0-9][0-9]:/ && $2 ~ /^[0-9]/ { print $2 }'
}

# missed_seconds RUN event|source INSTANCE
missed_seconds() {
    recorded "$1" "$2.missed" "$3" | awk 'NR == 1 { first = $1 } END { print ($1 - first) / 1e9 }'
}
