# shellcheck shell=bash
# shellcheck disable=SC2034 # the lists of metrics are for the benchmarks
# One pmcd with hwperf, PCP's perfevent agent and the floor, all serving the same.
# shellcheck source=qa/lib/pcp.bash
. "$(dirname "${BASH_SOURCE[0]}")/../lib/pcp.bash"

# perfevent merges events of one name, and libpfm ignores case, so each gets a case of its own.
spellings() {
    awk -v count="$1" 'BEGIN {
        for (i = 0; i < count; i++) {
            name = ""
            for (at = 1; at <= 11; at++) {
                letter = substr("majorfaults", at, 1)
                name = name (at == 6 ? "-" : "") (int(i / 2 ^ (at - 1)) % 2 ? toupper(letter) : letter)
            }
            print "perf::" name ":u"
        }
    }'
}

# add_floor METRICS [INSTANCES]
add_floor() {
    pcp_add_agent floor 398 <(echo "floor {" && seq 0 $(($1 - 1)) | sed 's/.*/e& FLOOR:0:&/' && echo "}") \
        "$PROJECT/build/bench/floor" "$@"
}

# rivals_up SECTION, with perfevent's events on standard input and $CONF written.
rivals_up() {
    local count
    mkdir -p "$PRIVATE/pmdas/perfevent"
    { echo "[$1]" && cat; } >"$PRIVATE/pmdas/perfevent/perfevent.conf"
    count=$(($(wc -l <"$PRIVATE/pmdas/perfevent/perfevent.conf") - 1))
    pcp_add_agent perfevent 127 "$PMDAS/perfevent/pmns" /usr/bin/env PCP_PMDAS_DIR="$PRIVATE/pmdas" \
        "$PMDAS/perfevent/pmdaperfevent" -d 127 -l "$PRIVATE/log/perfevent.log"
    add_floor "$count"
    pcp_up
    OURS=$(agent_pid)
    THEIRS=$(pgrep -P "$PMCD_PID" pmdaperfevent)
    mapfile -t THEIR_METRICS < <(pminfo perfevent.hwcounters | grep -i "^perfevent.hwcounters.${2:-}.*value$")
}

# That many counters on every CPU, in each agent. An event that happened often would slow everything.
rivals_with() {
    pcp_prepare
    { printf '[agent]\npresets = none\n[events]\n' && seq -f 'e%g = major-faults:u' "$1"; } | configure
    rivals_up perf perf__major_faults < <(spellings "$1")
    eventually 30 value_is hwperf.event.state "e$1" 0
    mapfile -t OUR_METRICS < <(seq -f 'hwperf.percpu.e%g' "$1")
    mapfile -t FLOOR_METRICS < <(pminfo floor)
    local wanted=$(($1 * $(getconf _NPROCESSORS_ONLN)))
    if (($(counter_descriptors "$OURS") != wanted || $(counter_descriptors "$THEIRS") != wanted)); then
        echo "The agents do not hold $wanted counters each." >&2
        return 1
    fi
}

# compare TITLE OURS... + THEIRS... [+ FLOOR...]: median fetches, in interleaved rounds.
compare() {
    fetches -n "${FETCHES:-5000}" "${@:2}" | awk -v title="$1" '
        { values[NR] = $1; time[NR] = $2 }
        END {
            if (values[1] != values[2] || !values[1]) { print title ": unequal values"; exit 1 }
            printf "%-28s %9.1f us %9.1f us %6.1fx", title, time[1], time[2], time[2] / time[1]
            if (NR > 2) printf " %9.1f us %6.2fx", time[3], time[1] / time[3]
            printf " %7.3f us\n", time[1] / values[1]
        }'
}

compare_heading() {
    printf '%-28s %12s %12s %7s %12s %7s %10s\n' "$1" hwperf perfevent faster floor above "a value"
}

# profile_fetches PID COUNT METRIC...: where the agent's time goes meanwhile.
profile_fetches() {
    perf record -q -e cpu-clock -o "$PRIVATE/profile" -p "$1" -- fetches -n "${@:2}" >/dev/null
    perf report -i "$PRIVATE/profile" --stdio -q --sort dso,symbol 2>/dev/null | awk '
        /smp_call_function|generic_exec_single|send_IPI|apic_mem_write|send_call_function/ { waiting += $1; next }
        /pmdahwperf/ { own += $1 }
        END { printf "  of the agent'"'"'s time: %.0f%% interrupting other CPUs, %.0f%% in its own code\n", waiting, own }'
}
