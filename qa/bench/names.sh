#!/bin/bash
# Vendors' names and hwperf convert, on a made-up Sapphire Rapids with as many boxes as a real one.
set -euo pipefail
# shellcheck source=qa/lib/pcp.bash
. "$(dirname "$0")/../lib/pcp.bash"
# shellcheck source=qa/names/names.bash
. "$PROJECT/qa/names/names.bash"
pcp_prepare
trap pcp_down EXIT
become spr-all "$PRIVATE"
type=2000
for boxes in cha:59 iio:11 irp:11 imc:7 m2m:3 m2pcie:11 m3upi:3 upi:3; do
    for ((box = 1; box <= ${boxes#*:}; box++)); do
        add_pmu "uncore_${boxes%:*}_$box" wide_iio $((type++))
        cp "$MACHINE/sys/devices/uncore_${boxes%:*}_0"/format/* "$MACHINE/sys/devices/uncore_${boxes%:*}_$box/format"
    done
done
export MACHINE PERF_CPUID
perf_there list --raw-dump pmu | tr ' ' '\n' | sort -u >"$PRIVATE/all"
{ grep -v ^unc_ "$PRIVATE/all" | grep -m 70 -F . && grep -m 30 ^unc_cha_ "$PRIVATE/all"; } >"$PRIVATE/names" || :

# row TITLE HYPERFINE_ARGUMENT...
row() {
    "$NAMES/there" hyperfine -N -i --runs 7 --export-json "$PRIVATE/times" "${@:2}" >/dev/null 2>&1
    printf '%-52s %6.0f ms\n' "$1" "$(jq '.results[0].median * 1000' "$PRIVATE/times")"
}

{ printf '[agent]\npresets = none\n[events]\n' && awk '{ print "e" NR " = " $0 }' "$PRIVATE/names"; } | configure
row "hwperf check of 100 names, the first time" --prepare "rm -rf $XDG_CACHE_HOME" "hwperf check"
row "and afterwards" "hwperf check"
row "perf stat of the same names" "perf stat -e $(paste -s -d , "$PRIVATE/names") true"
row "hwperf list" "hwperf list"
row "perf list" "perf list"
awk 'BEGIN { print "[agent]\npresets = none\n[events]" }
    { print "e" NR " = " (/^unc_/ ? "uncore_cha" : "cpu") "/event=" NR "/" }' "$PRIVATE/names" | configure
row "hwperf check of as many raw codes" "hwperf check"

for count in 100 1000; do
    { echo '[spr]' && seq -f 'INST_RETIRED:ANY_P:c=%g cpu' 0 $((count / 4 - 1)) | awk '{ print; for (i = split("u k e", level); i; i--) print $1 ":" level[i], $2 }'; } >"$PRIVATE/perfevent.conf"
    row "hwperf convert of $count events" "hwperf convert $PRIVATE/perfevent.conf"
done
row "and of the file that PCP ships" "hwperf convert $PMDAS/perfevent/perfevent.conf"
