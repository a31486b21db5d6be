#!/usr/bin/env bats
# Vendors' names and perf's spellings, on processors that this machine does not have. The oracle is
# the text of 'perf stat -vv', which hwperf does not use.
load common
load ../names/names
THERE=$NAMES/there
SPELLINGS=$NAMES/spellings

on() {
    become "$1" "$PRIVATE"
    export MACHINE PERF_CPUID
}

any() {
    "$THERE" encode --any
}

# says SPEC PATTERN: what follows the SPEC in the first line matches the glob.
says() {
    local said
    said=$(any <<<"$1" | head -n 1)
    # shellcheck disable=SC2053 # a pattern is meant
    [[ $said == "$1 "$2 ]] || { echo "$said" && false; }
}

# Stands a script in for perf. It notes each run, and then does what $PRIVATE/behaviour says.
spy_on_perf() {
    install -m 666 /dev/null "$PRIVATE/runs"
    install -m 644 /dev/stdin "$PRIVATE/behaviour" <<<"${1:-}"
    install -D /dev/stdin "$PRIVATE/bin/perf" <<END
#!/bin/sh
echo "\$1 \$(id -u)" >>$PRIVATE/runs
. $PRIVATE/behaviour
exec /usr/bin/perf "\$@"
END
    SPIED=(/usr/bin/env "PATH=$PRIVATE/bin:$PATH")
}

@test "every name that perf can encode is accepted, with perf's code" {
    for processor in skx-all icx-all spr-all zen3-all; do
        on $processor
        perf_there list --raw-dump pmu | tr ' ' '\n' | grep . | sort -u >"$MACHINE/names"
        xargs -n 200 bash -c ". $NAMES/names.bash && perf_encode \"\$@\"" - <"$MACHINE/names" | sort -u >"$MACHINE/perf"
        split -l 1000 --filter "$THERE encode --any" "$MACHINE/names" |
            awk '$2 != "-" { print $1, $3, $4, $5 }' | sort -u >"$MACHINE/ours"
        echo "# $processor: $(wc -l <"$MACHINE/ours") of $(wc -l <"$MACHINE/names") names" >&3
        (($(wc -l <"$MACHINE/perf") >= $(wc -l <"$MACHINE/names") * 9 / 10))
        diff "$MACHINE/perf" "$MACHINE/ours"
    done
}

@test "a name works in any case, on every box, with its scale and unit" {
    on skx-all
    says MEM_LOAD_RETIRED.L3_MISS '1000 0x20d1 0x0 0x0 0x0 0 1 count'
    says Mem_Load_Retired.L3_Miss '1000 0x20d1 *'
    [[ $(any <<<UNC_CHA_CLOCKTICKS | cut -d ' ' -f 2 | xargs) == "1001 1002" ]]
    [[ $(any <<<uncore_cha_1/unc_cha_clockticks/ | cut -d ' ' -f 2 | xargs) == 1002 ]]
    # A line of the cache, and a flit's 64 bytes in nine parts.
    says llc_misses.mem_read '* 64 bytes'
    says upi_data_bandwidth_tx '* 7.11 bytes'
    on zen3-all
    says LS_DMND_FILLS_FROM_SYS.INT_CACHE '1000 0x243 *'
}

@test "perf's spellings give perf's codes" {
    on skx-all
    while read -r spec; do
        read -r _ code filter _ < <(perf_encode "$spec")
        says "$spec" "* $code $filter *"
    done < <(sed -n 's/^same //p' "$SPELLINGS")
}

@test "modifiers mean the same on every form" {
    on skx-all
    for form in r10d1: mem_load_retired.l2_miss: cpu/r10d1/ cpu/mem_load_retired.l2_miss/ \
        cpu/event=0xd1,umask=0x10/ mem_load_retired.l2_miss//; do
        # The sums of enum exclusion that are left out.
        for pair in u=6 k=5 uk=4 H=16 G=8 uH=22 upp=6 D=0; do
            says "$form${pair%=*}" "1000 0x10d1 0x0 0x0 0x0 ${pair#*=} *"
        done
        says "${form}c=2:i:e" '1000 0x28410d1 *'
    done
    for form in faults: perf::PAGE-FAULTS: software/page-faults/; do
        says "${form}uk" '1 0x2 0x0 0x0 0x0 4 *'
        says "${form}H" '1 0x2 0x0 0x0 0x0 16 *'
    done
}

@test "a unit mask after a dotted name is not dropped as one of perf's modifiers" {
    on hswep
    read -r _ invalid _ < <(perf_encode l2_lines_in.i)
    export LIBPFM_FORCE_PMU=hsw_ep
    says L2_LINES_IN.I:S '- invalid: *combination*'
    says L2_LINES_IN.I:D "* $invalid *"
}

@test "what is not one event gets a message that says what to write" {
    on skx-all
    while IFS='|' read -r spec message; do
        says "$spec" "- invalid: *$message*"
    done < <(sed -n 's/^refused //p' "$SPELLINGS")
}

@test "a typo gets the nearest name, and another processor's event is only unsupported" {
    on spr-all
    says UNC_CHA_TOR_INSERTS.IA_MISS_DRDD "- *did you mean 'unc_cha_tor_inserts.ia_miss_drd'?"
    says cpu/uops_retired.slotz/ "- invalid: *did you mean 'uops_retired.slots'?"
    says ls_dmnd_fills_from_sys.int_cache '- unsupported: *'
    on zen3-all
    says ls_dmnd_fills_from_sys.int_cach "- invalid: *did you mean 'ls_dmnd_fills_from_sys.int_cache'?"
    for spec in cpu/slots/ slots topdown-retiring cpu/event=0xb7,offcore_rsp=1/ MEM_LOAD_RETIRED.L3_MISS \
        UNC_CHA_TOR_INSERTS.IA_MISS_DRD uncore_cha/unc_cha_clockticks/ upi_data_bandwidth_tx cpu/unc_m_clockticks/; do
        says $spec '- unsupported: *'
    done
    says cpu/slotz/ '- invalid: *'
}

@test "a table that is meant for another processor is refused" {
    on zen4-all
    spy_on_perf 'export PERF_CPUID=AuthenticAMD-25-1-1'
    run "${SPIED[@]}" "$THERE" encode --any <<<ls_dmnd_fills_from_sys.int_cache
    [[ $output == *"unsupported: "*"Zen 3's names on Zen 4"* ]]
}

@test "perf is asked once for many names, as nobody, and again only when it has changed" {
    on icx-all
    spy_on_perf
    perf_there list --raw-dump pmu | tr ' ' '\n' | grep '^[a-t].*\.' | head -n 100 >"$PRIVATE/hundred"
    "${SPIED[@]}" "$THERE" encode --any <"$PRIVATE/hundred" >"$PRIVATE/first"
    (($(grep -c ' 1000 0x' "$PRIVATE/first") == 100))
    "${SPIED[@]}" "$THERE" encode --any <"$PRIVATE/hundred" | diff "$PRIVATE/first" -
    [[ $(xargs <"$PRIVATE/runs") == "list 65534 stat 65534" ]]

    for spoil in "touch -d yesterday $PRIVATE/bin/perf" "truncate -s -20 $XDG_CACHE_HOME/hwperf/perf-*" \
        "chown pcp $XDG_CACHE_HOME/hwperf/perf-*"; do
        : >"$PRIVATE/runs"
        $spoil
        "${SPIED[@]}" "$THERE" encode --any <"$PRIVATE/hundred" | diff "$PRIVATE/first" -
        (($(wc -l <"$PRIVATE/runs") == 2))
    done
}

@test "names that are not perf's do not start it, and without it the message says what to install" {
    on skx-all
    spy_on_perf
    printf '%s\n' cycles r10d1 cpu/event=1/ perf::PAGE-FAULTS sched:sched_switch | "${SPIED[@]}" "$THERE" encode --any
    [[ ! -s $PRIVATE/runs ]]
    run "$THERE" env PATH=/nowhere "$PROJECT/build/tools/encode" --any <<<$'unc_cha_requests.reads_locale\nfaults'
    [[ ${lines[0]} == *"unsupported: "*"install perf"*linux-perf* && ${lines[1]} == "faults 1 0x2 "* ]]
    # As Ubuntu's script does, where the package for the running kernel is missing.
    echo 'exit 2' >"$PRIVATE/behaviour"
    run "${SPIED[@]}" "$THERE" encode --any <<<uncore_cha/unc_cha_clockticks/
    [[ $output == *"unsupported: "*"install perf"* ]]
}

@test "a name that perf refuses costs the others nothing, and a passing failure is no refusal" {
    on skx-all
    # shellcheck disable=SC2016 # for the script
    spy_on_perf 'case "$*" in *l2_miss*) exit 129 ;; esac'
    run "${SPIED[@]}" "$THERE" encode --any < <(printf 'mem_load_retired.%s\n' l1_hit l1_miss l2_miss l3_hit l3_miss)
    [[ $(cut -d ' ' -f 3 <<<"$output" | xargs) == "0x1d1 0x8d1 unsupported: 0x4d1 0x20d1" ]]
    : >"$PRIVATE/runs"
    echo "[ \$(wc -l <$PRIVATE/runs) != 1 ] || exit 1" >"$PRIVATE/behaviour"
    run "${SPIED[@]}" "$THERE" encode --any <<<mem_load_retired.fb_hit
    [[ $output == *" 0x40d1 "* ]]
}

# The made-up PMUs open nothing, so this is how far an event can get.
is_resolved() {
    value_is hwperf.event.reason "$1" 'not supported on*'
}

@test "a perf that hangs or crashes costs only its own names" {
    on skx-all
    spy_on_perf "while [ ! -e $PRIVATE/go ]; do sleep 0.1; done"
    printf '[events]\nplain = faults\ntheirs = unc_cha_requests.reads\n' | configure
    pcp_up "${SPIED[@]}" "$THERE"
    value_is hwperf.event.state plain 0
    value_is hwperf.event.state theirs 7
    value_is hwperf.event.reason theirs '*waiting for perf*'
    echo 'later = cs' >>"$CONF"
    eventually 10 value_is hwperf.event.state later 0
    touch "$PRIVATE/go"
    eventually 20 is_resolved theirs

    # shellcheck disable=SC2016 # for the script
    echo 'kill -SEGV $$' >"$PRIVATE/behaviour"
    echo 'more = unc_cha_requests.writes' >>"$CONF"
    eventually 10 value_is hwperf.event.reason more '*perf crashed*'
    value_is hwperf.event.state more 3
    is_resolved theirs
    value_is hwperf.event.missed plain 0
    : >"$PRIVATE/behaviour"
    sleep 5
    kill -HUP "$(agent_pid)"
    eventually 10 is_resolved more
}

@test "the agent has the names where it cannot remember them" {
    on skx-all
    printf '[events]\ntheirs = unc_cha_requests.reads\n' | configure
    XDG_CACHE_HOME=/proc/nowhere pcp_up "$THERE"
    is_resolved theirs
}

@test "precision and a rate in the SPEC reach the kernel for sampling, and not for counting" {
    opens() {
        printf '[agent]\npresets = none\n%b\n' "$1" | configure
        strace -v -o "$PRIVATE/opens" -e trace=perf_event_open "${@:2}" hwperf check >"$PRIVATE/said"
        grep PAGE_FAULTS "$PRIVATE/opens" | grep -o 'precise_ip=[0-3]' | cut -c 12 | uniq | xargs
    }
    [[ $(opens '[events]\nx = faults:pp') == 0 ]]
    [[ $(opens '[sampling]\nevent = faults:pp') == 2 ]]
    [[ $(opens '[sampling]\nevent = faults:P') == 3 ]]
    first=$(grep -n -m 1 PAGE_FAULTS "$PRIVATE/opens" | cut -d : -f 1)
    [[ $(opens '[sampling]\nevent = faults:P' -e "inject=perf_event_open:error=EOPNOTSUPP:when=$first..$((first + 1))") == "3 2 1" ]]
    opens '[sampling]\nevent = faults/period=50021/u'
    grep 'sample_period=50021.*exclude_kernel=1' "$PRIVATE/opens"
}

@test "the list is grouped, fits the terminal, and has perf's names" {
    on skx-all
    COLUMNS=72 "$THERE" hwperf list >"$PRIVATE/list"
    grep -x 'uncore memory:' "$PRIVATE/list"
    grep '^  mem_load_retired.l3_miss  *Retired load' "$PRIVATE/list"
    grep -A 1 -x tracepoints: "$PRIVATE/list" | grep -E '^  [0-9]+ events'
    run ! grep -E 'sched:sched_switch|TBD' "$PRIVATE/list"
    # Only a name that is wider than the terminal may pass it.
    run ! grep -E '^.{73}' <(grep -vE '^  [^ ]+$' "$PRIVATE/list")
    "$THERE" hwperf list --plain | awk -F '\t' 'NF != 4 { exit 1 } { n++ } END { exit n < 3000 }'
}
