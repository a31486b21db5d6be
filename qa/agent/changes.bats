#!/usr/bin/env bats
# Changes to the agent's files, by whatever way they are made, are taken up or reported.
load common
load ../sampling/sampling

name_becomes() {
    eventually 10 value_is hwperf.event.state "$@"
}

# release NAME: a folder whose configuration counts NAME.
release() {
    install -D -m 644 /dev/stdin "$PRIVATE/releases/$1/hwperf/hwperf.conf" <<<"[events]"$'\n'"$1 = faults"
}

@test "a link anywhere in the configuration's path can be repointed" {
    release one && release two && release three && release four
    ln -s releases/one "$PRIVATE/current"
    rm -r "$PRIVATE/etc/hwperf"
    ln -s ../current/hwperf "$PRIVATE/etc/hwperf"
    pcp_up
    name_becomes one 0
    ln -s releases/two "$PRIVATE/next" && mv -T "$PRIVATE/next" "$PRIVATE/current"
    name_becomes two 0
    rm "$PRIVATE/current"
    name_becomes two 6
    ln -s "$PRIVATE/releases/three" "$PRIVATE/current"
    name_becomes three 0
    mv "$PRIVATE"/releases/{three,old} && mv "$PRIVATE"/releases/{four,three}
    name_becomes four 0
}

@test "a dangling link's target is found when it is made, and a loop of links is reported" {
    ln -s "$PRIVATE/releases/later/hwperf/hwperf.conf" "$CONF"
    pcp_up
    release later
    name_becomes later 0
    ln -sf hwperf.conf "$PRIVATE/etc/hwperf/loop" && mv "$PRIVATE/etc/hwperf/loop" "$CONF"
    eventually 10 value_is hwperf.source.reason config '*levels of symbolic links*'
    printf '[events]\nplain = faults\n' | configure
    name_becomes plain 0
}

@test "a watch that cannot be set shows in the reason, until it can" {
    AGENT_BUILD=$PROJECT/build pcp_up
    pcp_spawn strace -o /dev/null -e trace=inotify_add_watch -e inject=inotify_add_watch:error=EACCES \
        -p "$(pgrep -x hwperf-opener -P "$(agent_pid)")" 2>"$PRIVATE/strace"
    eventually 30 grep -q attached "$PRIVATE/strace"
    kill -HUP "$(agent_pid)"
    eventually 10 value_is hwperf.source.reason config "cannot watch $CONF (Permission denied)*SIGHUP*"
    value_is hwperf.source.state config 3
    pcp_stop "${STARTED[-1]}"
    kill -HUP "$(agent_pid)"
    eventually 10 value_is hwperf.source.state config 0
}

@test "a NAME is free again once its line, or the file of identifiers, is removed; check agrees" {
    saved=$PCP_VAR_DIR/config/pmda/hwperf.identifiers
    printf '[events]\nmine = faults\nkept = faults\n' | configure
    pcp_up
    eventually 10 grep ^mine= "$saved"
    kept=$(pminfo -m hwperf.all.kept)
    printf '[events]\nmine = cpu-clock\nkept = faults\n' | configure
    name_becomes mine 2
    run -1 hwperf check

    sed -i /^mine=/d "$saved"
    hwperf check
    name_becomes mine 0
    pminfo -d hwperf.all.mine | grep 'Units: nanosec$'
    eventually 10 grep ^mine= "$saved"

    printf '[events]\nmine = faults\nkept = faults\n' | configure
    name_becomes mine 2
    run -1 hwperf check
    rm "$saved"
    hwperf check
    name_becomes mine 0
    pminfo -d hwperf.all.mine | grep 'Units: count$'
    eventually 10 grep ^kept= "$saved"
    [[ $(pminfo -m hwperf.all.kept) == "$kept" ]]
    value_is hwperf.event.missed kept 0
}

@test "identifiers that are damaged under the agent are kept until the file is restored or removed" {
    saved=$PCP_VAR_DIR/config/pmda/hwperf.identifiers
    printf '[events]\nmine = faults\n' | configure
    pcp_up
    eventually 10 grep ^mine= "$saved"
    echo damage >"$saved"
    eventually 10 value_is hwperf.source.reason config "$saved: damaged*"
    printf '[events]\nmine = cpu-clock\nother = faults\n' | configure
    name_becomes other 0
    value_is hwperf.event.state mine 2
    [[ $(<"$saved") == damage ]]
    rm "$saved"
    eventually 10 value_is hwperf.source.state config 0
    eventually 10 grep ^other= "$saved"
}

@test "a save that has failed is tried again, though nothing is edited" {
    chown root "$PCP_VAR_DIR/config/pmda"
    printf '[events]\nmine = faults\n' | configure
    pcp_up
    eventually 10 value_is hwperf.source.reason config 'cannot save*'
    chown pcp "$PCP_VAR_DIR/config/pmda"
    eventually 20 value_is hwperf.source.state config 0
    grep ^mine= "$PCP_VAR_DIR/config/pmda/hwperf.identifiers"

    chmod 0 "$PCP_VAR_DIR/config/pmda"
    printf '[events]\nother = faults\n' | configure
    eventually 10 value_is hwperf.source.reason config '*Permission denied*'
    chmod 755 "$PCP_VAR_DIR/config/pmda"
    eventually 20 grep ^other= "$PCP_VAR_DIR/config/pmda/hwperf.identifiers"
}

@test "a folder that is made again is found, though a shell is still in the old one" {
    printf '[events]\nold = faults\n' | configure
    pcp_up
    cd "${CONF%/*}"
    rm "$CONF"
    name_becomes old 6
    rmdir "${CONF%/*}"
    install -D -m 644 /dev/stdin "$CONF" <<<$'[events]\nnew = faults'
    name_becomes new 0
}

@test "check and the agent agree on which buffers can be mapped" {
    limited=(/usr/bin/setpriv --bounding-set -sys_resource /usr/bin/prlimit --memlock=65536:65536)
    (($(</proc/sys/kernel/perf_event_paranoid) >= 0))
    sample 'event = cpu-clock' 'buffer = 65536'
    pcp_up "${limited[@]}"
    sampling_is 3 'cannot map a buffer of 65536 KiB*'
    run -1 "${limited[@]}" hwperf check
    [[ $output == *"$(value hwperf.source.reason sampling)"* ]]
    sample 'event = cpu-clock' 'buffer = 64'
    sampling_is 0
    "${limited[@]}" hwperf check
}
