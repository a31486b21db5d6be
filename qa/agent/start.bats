#!/usr/bin/env bats
# The agent as it comes up with no configuration.
load common

@test "it serves software events, and says why others are missing" {
    pcp_up
    value_is hwperf.source.state config 0
    value_is hwperf.event.state page_faults 0
    value_is hwperf.percpu.page_faults cpu0 '[0-9]*'
    if ! compgen -G '/sys/bus/event_source/devices/cpu*'; then
        value_is hwperf.event.state cycles 1
        value_is hwperf.event.reason cycles '*no core PMU*'
        value_is hwperf.percpu.cycles cpu0 ''
        value_is hwperf.all.cycles '' ''
    fi
}

@test "every event of a preset is open from the start, and no fetch opens one" {
    configure <<<$'[agent]\npresets = software'
    pcp_up
    cpus=$(getconf _NPROCESSORS_ONLN)
    (($(counter_descriptors "$(agent_pid)") == 3 * cpus))
    sleep 0.2
    value_is hwperf.all.context_switches '' '[1-9]*'
    pminfo -f hwperf >/dev/null
    (($(counter_descriptors "$(agent_pid)") == 3 * cpus))

    configure <<<$'[agent]\npresets = software\n[events]\nadded = major-faults'
    eventually 5 value_is hwperf.event.state added 0
    (($(counter_descriptors "$(agent_pid)") == 4 * cpus))
}

@test "page faults and context switches agree with perf stat" {
    pcp_up
    faults=$(value hwperf.all.page_faults) switches=$(value hwperf.all.context_switches)
    # perf takes long to start and to stop, so it counts only between the agent's two readings.
    perf stat -a -x, -o "$PRIVATE/perf" -e page-faults,context-switches -- bash -c '
        pminfo -f hwperf.all.{page_faults,context_switches}
        workload faults 1000000 && workload switches 20000
        pminfo -f hwperf.all.{page_faults,context_switches}' | awk '/value/ { print $2 }' >"$PRIVATE/ours"
    mapfile -t ours <"$PRIVATE/ours"
    ((ours[0] >= faults && ours[1] >= switches))
    ((ours[2] - ours[0] >= 1000000 && ours[3] - ours[1] >= 15000))
    within 2 "$(awk -F, '/page-faults/ { print $1 }' "$PRIVATE/perf")" $((ours[2] - ours[0]))
    within 2 "$(awk -F, '/context-switches/ { print $1 }' "$PRIVATE/perf")" $((ours[3] - ours[1]))
}

@test "pmns, help and the metric reference are what the tables say" {
    for file in pmns help docs/metrics.md; do
        describe $file | diff -u "$PROJECT/$file" -
    done
    for name in analysis workloads; do
        (cd "$PROJECT" && mk/expand-ratios pcp/derived/$name.ratios | diff -u pcp/derived/hwperf-$name.conf -)
    done
}

@test "newhelp, which Install runs, has nothing to say about the help" {
    cp "$PROJECT"/{pmns,help,share/root,src/agent/domain.h} "$PRIVATE"
    run -0 env -C "$PRIVATE" "$BINADM/newhelp" -n root help
    [[ -z $output ]]
}

@test "every metric has its own PMID, a descriptor and help, and fetches without an error" {
    pcp_up
    run --separate-stderr pminfo -mdfTtl hwperf
    [[ $status == 0 && ! $stderr && $output != *Error* && $output != *"<help"* ]]
    [[ -z $(pminfo -m hwperf | awk '{ print $3 }' | sort | uniq -d) ]]
}

@test "released names keep their PMIDs and descriptors" {
    cp "$PROJECT/qa/released/hwperf.identifiers" "$PCP_VAR_DIR/config/pmda"
    pcp_up
    pminfo -md hwperf | paste -s | sed 's/\thwperf/\nhwperf/g' | tr -s '\t ' ' ' | sed 's/^ //; s/ $//' |
        sort >"$PRIVATE/now"
    sort "$PROJECT/qa/released/metrics" | comm -23 - "$PRIVATE/now" | diff /dev/null -
}

@test "a client that asks about a container gets an error, not the host's values" {
    pcp_up
    for host in local: "127.0.0.1:$PMCD_PORT"; do
        run pminfo -h "$host" --container nosuch -f hwperf.all.page_faults
        [[ $output == *'Container not found'* && $output != *' value '* ]]
        # This one takes the place that the other has left.
        pminfo -h "$host" -f hwperf.all.page_faults | grep ' value '
    done
}

@test "nothing can be stored" {
    pcp_up
    for metric in $(pminfo hwperf.{event,source} hwperf.all.page_faults); do
        run ! pmstore "$metric" 1
        [[ $output == *ermission* ]]
    done
}

@test "the server gives up root, and the opener keeps it" {
    pcp_up
    agent=$(agent_pid)
    [[ $(ps -o user= "$agent") == pcp ]]
    grep -qx 'CapPrm:.0*' "/proc/$agent/status"
    grep -qx 'Threads:.1' "/proc/$agent/status"
    [[ $(ps -o user=,comm= --ppid "$agent" | xargs) == "root hwperf-opener" ]]
}

@test "started without root, it says what it lacks" {
    chmod 777 "$PRIVATE/log"
    pcp_up /usr/bin/setpriv --reuid pcp --regid pcp --clear-groups
    if (($(</proc/sys/kernel/perf_event_paranoid) > 0)); then
        value_is hwperf.event.state page_faults 3
        value_is hwperf.event.reason page_faults '*needs root*perf_event_paranoid*'
    else
        value_is hwperf.event.state page_faults 0
    fi
}

@test "it does not wake while nobody fetches" {
    AGENT_BUILD=$PROJECT/build pcp_up
    agent=$(agent_pid)
    switches() {
        cat "/proc/"{"$agent","$(pgrep -P "$agent")"}/status | awk '/ctxt/ { n += $2 } END { print n }'
    }
    sleep 1
    before=$(switches)
    sleep 2
    (($(switches) == before))
}

@test "a fetch reads each group that it needs once, and no other" {
    { echo "[events]" && for i in {1..300}; do echo "e$i = page-faults"; done; } | configure
    AGENT_BUILD=$PROJECT/build pcp_up
    reads() {
        strace -y -e read -o "$PRIVATE/trace" -p "$(agent_pid)" 2>"$PRIVATE/attached" 3>&- &
        eventually 10 grep attached "$PRIVATE/attached"
        fetches -n 1 "$@" >/dev/null
        kill $! && wait $!
        rm "$PRIVATE/attached"
        grep -c perf_event "$PRIVATE/trace"
    }
    cpus=$(getconf _NPROCESSORS_ONLN)
    (($(reads hwperf.percpu.e{1..50} hwperf.all.e1) == cpus))
    (($(reads hwperf.percpu.e{1..300}) == 2 * cpus))
    (($(reads -i 0 hwperf.percpu.e300) == 1))
}

@test "pmproxy serves values with their labels" {
    pcp_up
    pcp_start_proxy
    curl -sf "$PROXY/metrics?names=hwperf" | grep '^hwperf_percpu_page_faults{.*cpu="\?0.*} [0-9]*$'
    curl -sf "$PROXY/pmapi/fetch?names=hwperf.event.reason" | jq -e '.values[0].instances | length > 5'
}

@test "pmcd can reach it through a socket" {
    pcp_spawn "$AGENT_BUILD/pmdahwperf" -u "$PRIVATE/run/agent" -l "$AGENT_LOG"
    eventually 10 test -S "$PRIVATE/run/agent"
    pcp_add_agent hwperf 397 "$PROJECT/pmns" ""
    sed -i "s|pipe binary|socket unix $PRIVATE/run/agent|" "$PRIVATE/pmcd.conf"
    pcp_start_pmcd
    eventually 10 value_is hwperf.event.state page_faults 0
}

@test "make demo shows live values and leaves nothing behind" {
    run env -u PCP_VAR_DIR "$PROJECT/qa/demo"
    ((status == 0))
    [[ $output == *faults/s* && $output =~ /tmp/hwperf\.[A-Za-z0-9]+ ]]
    [[ ! -e ${BASH_REMATCH[0]} ]]
    eventually 5 bash -c "! pgrep -f '[-]l ${BASH_REMATCH[0]}'"
}

@test "make install honours DESTDIR and prefix, and keeps an edited configuration" {
    unset "${!PCP_@}"
    make -s -C "$PROJECT" install DESTDIR="$PRIVATE/to" prefix=/opt
    "$PRIVATE/to/opt/bin/hwperf" check "$PRIVATE/to/etc/pcp/hwperf/hwperf.conf"
    [[ -x $PRIVATE/to/var/lib/pcp/pmdas/hwperf/Install && -f $PRIVATE/to/opt/share/man/man1/pmdahwperf.1 ]]
    echo "# mine" >"$PRIVATE/to/etc/pcp/hwperf/hwperf.conf"
    make -s -C "$PROJECT" install uninstall DESTDIR="$PRIVATE/to" prefix=/opt
    [[ $(find "$PRIVATE/to" ! -type d -exec cat {} +) == "# mine" ]]
}
