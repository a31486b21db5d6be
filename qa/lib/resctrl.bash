# shellcheck shell=bash
# A made-up /sys/fs/resctrl, in $RESCTRL, which the agent sees through a mount namespace.

resctrl_prepare() {
    RESCTRL=$PRIVATE/fs/resctrl
    mkdir -p "$RESCTRL" "$PRIVATE/cgroups"
    cat >"$PRIVATE/with-resctrl" <<EOF
#!/bin/bash -e
mount --bind $PRIVATE/fs /sys/fs
for file in \$(ls $PRIVATE/cgroups); do mount --bind $PRIVATE/cgroups/\$file /proc/\$file/cgroup; done
exec "\$@"
EOF
    chmod +x "$PRIVATE/with-resctrl"
}

resctrl_up() {
    pcp_up "$(command -v unshare)" --mount "$PRIVATE/with-resctrl"
}

# Before resctrl_up: starts a process, $TASK, that the agent will find in that cgroup.
resctrl_task() {
    pcp_spawn sleep infinity
    TASK=$!
    printf '1:name=systemd:/wrong\n0::%s\n' "$1" >"$PRIVATE/cgroups/$TASK"
}

# resctrl_set GROUP CACHE TOTAL [LOCAL [OCCUPANCY]]: makes the group too.
resctrl_set() {
    local folder=$RESCTRL/$1/mon_data/mon_L3_0$2 file
    mkdir -p "$folder"
    shift 2
    for file in mbm_total_bytes mbm_local_bytes llc_occupancy; do
        (($#)) || break
        echo "$1" >"$folder/new" && mv "$folder/new" "$folder/$file"
        shift
    done
}
