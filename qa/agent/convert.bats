#!/usr/bin/env bats
# hwperf convert.
# shellcheck disable=SC2154 # run sets $stderr
load common
load ../names/names

setup() {
    pcp_prepare
    hwperf=$AGENT_BUILD/hwperf
    old=$PRIVATE/perfevent.conf
    shipped=$PMDAS/perfevent/perfevent.conf
}

# convert LINE...: the result is in $CONF.
convert() {
    printf '%s\n' "$@" >"$old"
    "$hwperf" convert "$old" >"$CONF"
}

# settings_are LINE...: the result, without its comments and alignment.
settings_are() {
    diff <(printf '%s\n' "$@") <(sed 's/ *#.*//; s/  */ /g; /^$/d' "$CONF")
}

# is_refused TEXT MESSAGE
is_refused() {
    printf '%b' "$1" >"$old"
    run -1 --separate-stderr "$hwperf" convert "$old"
    [[ -z $output && $stderr == "hwperf: $old"*"$2"* ]]
}

@test "the system's own file converts, passes the check, and counts" {
    run -1 --separate-stderr "$hwperf" check "$shipped"
    [[ $stderr == *"'hwperf convert FILE'"* && $stderr != *$'\n'* ]]
    "$hwperf" convert "$shipped" >"$CONF"
    "$hwperf" check
    pcp_up
    eventually 10 value_is hwperf.event.state page_faults 0
    value_is hwperf.source.state config 0
}

@test "libpfm encodes the core events of that file on the models that their headings name" {
    "$hwperf" convert "$shipped" >"$CONF"
    for processor in nhm wsm-ep hsw snbep; do
        become "$processor" "$BATS_TEST_TMPDIR"
        sed -n -E "/^\[events( \w+)* ${processor/-/}[] ]/,/^\$/s/^\w+ *= ([A-Z][^ ]*).*/\1/p" "$CONF" |
            grep -v ^UNC_ | encode >"$MACHINE/codes"
        (($(wc -l <"$MACHINE/codes") >= 5))
        run -1 grep ' - ' "$MACHINE/codes"
    done
}

@test "models become headings, and only the first section for each is kept" {
    convert '[skx "icx"]' 'UOPS_ISSUED:ANY' INSTRUCTION_RETIRED '[icx, amd64_fam19h_zen3]' 'L1D:u cpu' \
        '[skx]' 'LATE' '[z80]' 'NOPS' '[ix86arch]' LLC_MISSES '[perf]' 'task-clock'
    settings_are '[events]' 'task_clock = task-clock' '[events skx icx]' \
        'uops_issued_any = UOPS_ISSUED:ANY' 'instructions = instructions' '[events zen3]' \
        'l1d_u = L1D:u' '[events intel]' 'cache_misses = cache-misses'
    grep '^# Left out, line 7: LATE: .*section on line 1' "$CONF"
    grep '^# Left out, line 8: \[z80\]' "$CONF"
    grep '^# Left out, line 9: NOPS' "$CONF"
    run -0 --separate-stderr "$hwperf" convert "$old"
    [[ $stderr == *"3 lines were not carried over"* ]]
}

@test "raw codes, dynamic events and energy get spellings that hwperf takes" {
    convert '[hsw]' 'RAW:L3-Miss rawcode=0x20D1' 'RAW:cycles rawcode=0x3c' 'RAW:none' \
        'RAPL:PACKAGE_ENERGY node' 'RAPL:THERMAL_SPEC node' '[RAPL]' 'rapl::RAPL_ENERGY_GPU' \
        '[dynamic]' software.page-faults cpu.cpu-cycles msr.smi uncore_imc_0.cas_count_read \
        $'hv_24x7.CPM_CCYC\tcore:3 domain:2 lpar:5' nodot 'hv_24x7.X lpar:5 domain:3'
    settings_are '[events]' 'energy_gpu_uj = power/energy-gpu/' 'page_faults = page-faults' \
        'cycles = cycles' 'msr_smi = msr/smi/' '[events hsw]' 'l3_miss = r20d1' 'cycles_2 = r003c' \
        'energy_package_uj = power/energy-pkg/' '[events intel]' \
        'imc_0_cas_count_read = uncore_imc_0/cas_count_read/' '[events power]' \
        'hv_24x7_cpm_ccyc_core_3_domain_2 = hv_24x7/CPM_CCYC,core=3,domain=2/' \
        'hv_24x7_x_domain_3_lpar_5 = hv_24x7/X,domain=3,lpar=5/'
    [[ $(sed -n 's/^# Left out, line \([0-9]*\).*/\1/p' "$CONF" | sort -n | xargs) == "4 6 15" ]]
}

@test "an event that was on only some CPUs says that it no longer is" {
    convert '[skx]' 'A 3' 'B cpu2' 'C cpu_rr' 'D node_rr # mine' 'E cpu' 'UNC_F node'
    diff - <(sed -n '/^\[/,$s/  */ /gp' "$CONF") <<'END'
[events skx]
a = A # no longer only on cpu3
b = B # no longer only on cpu2
c = C # no longer only on one CPU
d = D # no longer only on one CPU of each node # mine
e = E
unc_f = UNC_F
END
}

@test "boxes become one event only if all are named, and no derived event tells them apart" {
    box=snbep_unc_imc
    lines=()
    for i in 0 1 2 3; do
        lines+=("[$box$i]" "$box$i::UNC_M_CAS_COUNT:RD node")
    done
    convert "${lines[@]}" '[snb_ep]' "$box"{0,2}::UNC_M_ACT_COUNT snbep_unc_qpi{0,1}::UNC_Q_CLOCKTICKS \
        '[first:derived]' snbep_unc_qpi0::UNC_Q_CLOCKTICKS
    settings_are '[events snbep]' "imc_cas_count_rd = $box::UNC_M_CAS_COUNT:RD" \
        "imc0_act_count = ${box}0::UNC_M_ACT_COUNT" "imc2_act_count = ${box}2::UNC_M_ACT_COUNT" \
        'qpi0_clockticks = snbep_unc_qpi0::UNC_Q_CLOCKTICKS' \
        'qpi1_clockticks = snbep_unc_qpi1::UNC_Q_CLOCKTICKS'
}

@test "PCP evaluates a derived event's first possible alternative" {
    convert '[perf]' cpu-clock task-clock '[busy:derived]' cpu-clock absent '||' \
        'cpu-clock 2.5e-5' 'task-clock 5.0e-5' '||' cpu-clock '[never:derived]' absent
    grep '^# Left out, line 12: \[never:derived\]' "$CONF"
    sed -n 's/^# \(hwperf.converted\)/\1/p' "$CONF" >"$PRIVATE/derived"
    pcp_up
    eventually 10 value_is hwperf.event.state task_clock 0
    # Each clock counts one second a second on a CPU.
    within 10 0.000075 "$(PCP_DERIVED_CONFIG=$PRIVATE/derived pmval -f 8 -t 1 -s 3 -i cpu0 \
        hwperf.converted.percpu.busy | awk 'END { print $1 }')"
}

@test "line ends and a byte order mark change nothing, and the user's text stays text" {
    convert '[skx]' $'A # %s%n \e[2J\xff' 'B;x=1' 'C/../x'
    settings_are '[events skx]' 'a = A'
    grep -F '# %s%n ?[2J' "$CONF"
    { printf '\xef\xbb\xbf' && LC_ALL=C sed 's/$/\r/' "$old"; } >"$old.saved"
    "$hwperf" convert "$old.saved" | cmp - "$CONF"
}

@test "what is no perfevent.conf is refused, with its line" {
    is_refused '[skx]\nA nod\n' ":2: unknown option 'nod'; did you mean 'node'?"
    is_refused '[skx]\nRAW:a rawcode=0x11112222333344445\n' ":2: unknown option 'rawcode="
    is_refused '\r\n[skx\r\n' ':2: expected a heading'
    is_refused '[]' ':1: the heading is empty'
    is_refused '[skx]\n= 1' ":2: expected a heading or an event"
    is_refused '[events amd]\na = cs\n' ':1: [events] shows that this is already an hwperf.conf'
    is_refused '' 'no heading'
    is_refused '[\0s\0' 'NUL bytes'
    is_refused "[skx]\n$(seq -f 'E%g' 4097)" 'limit of 4096 events'
    run -1 "$hwperf" convert "$PRIVATE/absent"
    [[ $output == *absent*"No such file"* ]]
    run -2 "$hwperf" convert
}
