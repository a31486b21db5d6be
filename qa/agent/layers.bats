#!/usr/bin/env bats
# The check of includes that `make lint` runs.
load common

# including FILE INCLUDE: checks a tree that has only that.
including() {
    rm -rf "$BATS_TEST_TMPDIR/src"
    install -D /dev/stdin "$BATS_TEST_TMPDIR/src/$1" <<<"#include $2"
    "$PROJECT/mk/check-layers" "$BATS_TEST_TMPDIR/src"
}

@test "an include that goes against the order of the layers is named" {
    including counters/a.c '"plan/plan.h"'
    including sources/vmware/a.c '"sources/numbers.h"'
    including cli/a.c '"sources/bandwidth/traffic.h"'
    including lib/a.c '"formats/control.h"'
    while read -r file include; do
        run -123 including "$file" "$include"
        [[ $output == "$file:1: may not include ${include:1:-1}" ]]
    done <<'END'
plan/a.h "counters/counters.h"
plan/a.c <pmda/source.h>
util/a.c "util/../perf/pmu.h"
sources/vmware/a.c "sources/regions/totals.h"
sources/vmware/a.c "sources/list.h"
cli/a.c "agent/agent.h"
lib/a.c "plan/plan.h"
new/a.c "util/clock.h"
END
}
