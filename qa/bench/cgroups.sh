#!/bin/bash
# What counting for each cgroup adds to a switch and to a fetch, beside events for each cgroup and CPU.
# It makes cgroups below one new folder, and removes them.
set -euo pipefail
cd "$(dirname "$0")/../.."

folder=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)/hwperf-bench-$$.slice
mkdir "$folder"
trap 'find "$folder" -depth -type d -delete' EXIT

printf '%-8s %-10s %27s %24s %9s\n' '' '' 'ns added to a switch' 'us to read four events' 'ns for'
printf '%-8s %-10s %9s %8s %8s %12s %11s %9s\n' cgroups '' 'of a bare' within across 'one has run' 'all have' 'a value'
for count in ${COUNTS:-100 1000 5000}; do
    seq -f "$folder/%g.slice" 0 $((count - 1)) | xargs mkdir -p
    build/bench/cgroups "$folder" "$count" | awk -v count="$count" '
        NR == 1 { within = $1; across = $2 }
        NR > 1 && $1 > 0 { printf "%-8d %-10s %9.0f %8.0f %8.0f %12.0f %11.0f %9.0f\n", count,
            NR == 2 ? "hwperf" : "own events", within, $1 - within, $2 - across, $3, $4, $4 * 1000 / count / 4 }'
done
