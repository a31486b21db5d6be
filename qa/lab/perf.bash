# shellcheck shell=bash
# perf as a scenario's witness. With hashed rates, it and hwperf agree only if their codes do.

# perf_rates EVENTS: prints, for each of perf's comma-separated events in turn, its count on CPU 0
# for each second that it ran, or "-" if there is none.
perf_rates() {
    perf stat -x ';' -C 0 --no-scale -e "$1" sleep 0.3 2>&1 |
        awk -F ';' '{ if ($1 ~ /^[0-9]/ && $4) printf "%.0f\n", $1 / $4 * 1e9; else print "-" }'
}
