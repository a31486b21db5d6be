#!/usr/bin/env bats
# libpfm's names on other processors, with perf as the oracle.
load ../names/names
bats_require_minimum_version 1.5.0

# code_is SPEC CONFIG [CONFIG1]
code_is() {
    run encode <<<"$1"
    [[ $output == "$1 "*" $2 ${3:-0x0} 0x0" ]]
}

# is_refused SPEC REASON
is_refused() {
    run encode <<<"$1"
    [[ $output == "$1 - "*"$2"* ]]
}

@test "every name that perf has too is encoded as perf does, on every processor" {
    while read -r processor _; do
        become "$processor" "$BATS_TEST_TMPDIR"
        both_encodings >"$MACHINE/both"
        echo "$processor: $(wc -l <"$MACHINE/both") names"
        (($(wc -l <"$MACHINE/both") >= 20))
        unexplained <"$MACHINE/both" >>"$BATS_TEST_TMPDIR/wrong"
        # Refusing is no way to pass.
        grep -E 'wrong code|event code 0|spell out' "$MACHINE/refused" >>"$BATS_TEST_TMPDIR/wrong" || :
    done < <(grep -v '^#' "$NAMES/processors")
    diff /dev/null "$BATS_TEST_TMPDIR/wrong"
}

@test "a mended name is right in every spelling" {
    become spr "$BATS_TEST_TMPDIR"
    read -r _ code _ < <(perf_encode topdown.bad_spec_slots)
    code_is TOPDOWN.BAD_SPEC_SLOTS "$code"
    code_is spr::topdown:Bad_Spec_Slots:u "$code"
    code_is TOPDOWN:c=2:BAD_SPEC_SLOTS:i "$(printf %#x $((code | 2 << 24 | 1 << 23)))"

    become hswep "$BATS_TEST_TMPDIR"
    read -r _ code _ < <(perf_encode l2_rqsts.rfo_hit)
    code_is L2_RQSTS:DEMAND_RFO_HIT "$code"
    read -r _ code _ < <(perf_encode unc_m_cas_count.rd_wmm)
    code_is hswep_unc_imc0::UNC_M_CAS_COUNT:RD_WMM:e:t=1 "$(printf %#x $((code | 1 << 24 | 1 << 18)))"

    become glm "$BATS_TEST_TMPDIR"
    read -r _ code _ < <(perf_encode cpu_clk_unhalted.core_p)
    code_is CPU_CLK_UNHALTED "$code"
}

@test "what cannot be mended is refused" {
    become hswep "$BATS_TEST_TMPDIR"
    is_refused UNC_R2_STALL_NO_SBO_CREDIT:SBO0_AD:SBO0_BL 'wrong code for UNC_R2_STALL_NO_SBO_CREDIT:SBO0_BL'
    become spr "$BATS_TEST_TMPDIR"
    is_refused ARITH:IDIV_ACTIVE:c=2 'wrong code'
    is_refused TOPDOWN:0x4 'event code 0'
    is_refused INST_RETIRED:STALL_CYCLES 'this processor does not'
    become snbep "$BATS_TEST_TMPDIR"
    is_refused UNC_P_CORE0_TRANSITION_CYCLES 'would count another event'
}

@test "no listed name of an Intel core has lost its event code" {
    for processor in glm snr skx icx spr; do
        become "$processor" "$BATS_TEST_TMPDIR"
        encode --list | encode | awk '$2 == "cpu" && $3 ~ /^0x(.*0)?0$/ { print $1, $3 }' |
            sort -u >"$MACHINE/pseudo"
        grep -q ':UNHALTED_REFERENCE_CYCLES 0x300$' "$MACHINE/pseudo"
        # Those that the kernel's driver knows.
        run ! grep -vE '(PREC_DIST 0x100|REF.* 0x300|:SLOTS 0x400)$' "$MACHINE/pseudo"
    done
}
