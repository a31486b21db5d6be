#!/bin/bash
# The instructions of an empty region on arm64, beside PAPI's. The lab counts them exactly.
set -euo pipefail
cd "$(dirname "$0")/../.."

mk/need-packages arm64
make -s arm64-programs
echo "Regions on arm64, with cycles and instructions"
qa/arm64/run-guest --kernel 6.1 qa/arm64/scenarios/direct | sed -n 's/^# perf/  perf/p'
