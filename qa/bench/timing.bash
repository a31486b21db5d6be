# shellcheck shell=bash
# Whole commands' times. It needs qa/lib/pcp.bash.

# timed LABEL COMMAND...: prints the median time, and the peak of resident memory.
timed() {
    /usr/bin/time -f %M -o "$PRIVATE/peak" "${@:2}" >/dev/null 2>"$PRIVATE/errors" ||
        { cat "$PRIVATE/errors" && return 1; }
    local command=("${@:2}")
    hyperfine -N --style none --min-runs 3 --max-runs 20 --export-json "$PRIVATE/times" "${command[*]@Q}" 2>/dev/null
    printf '  %-52s %9.1f ms %6d MiB\n' "$1" "$(jq '.results[0].median * 1000' "$PRIVATE/times")" $(($(<"$PRIVATE/peak") / 1024))
}

descendants() {
    local child
    echo "$1"
    for child in $(pgrep -P "$1"); do descendants "$child"; done
}

# nanoseconds_used PID...: of CPU time, over all their threads.
nanoseconds_used() {
    local pid
    for pid; do cat "/proc/$pid"/task/*/schedstat; done | awk '{ sum += $1 } END { printf "%.0f\n", sum }'
}
