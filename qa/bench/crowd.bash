# shellcheck shell=bash
# Many cgroups, below one new folder of this machine's hierarchy. It needs qa/lib/pcp.bash.
CROWD=hwperf-bench-$$.slice CROWD_SIZE=0
CROWD_PATH=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)/$CROWD

# crowd_grow COUNT [BUSY]: the first BUSY, or all, each work for a moment in every second.
crowd_grow() {
    mkdir -p "$CROWD_PATH"
    for (( ; CROWD_SIZE < $1; CROWD_SIZE++)); do
        mkdir "$CROWD_PATH/$CROWD_SIZE.slice"
        # shellcheck disable=SC2016 # for the inner shell
        ((CROWD_SIZE >= ${2:-$1})) ||
            pcp_spawn bash -c 'echo $$ >"$0/cgroup.procs"; exec 3<> <(:); while :; do read -rt 0.9 -u 3; done' \
                "$CROWD_PATH/$CROWD_SIZE.slice"
    done
}

# After pcp_down.
crowd_remove() {
    [[ ! -d $CROWD_PATH ]] || find "$CROWD_PATH" -depth -type d -delete
    CROWD_SIZE=0
}
