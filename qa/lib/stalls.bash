# shellcheck shell=bash
# Whether the agent keeps clients waiting. It needs qa/lib/pcp.bash.

# stalls_begin METRIC...: fetches them again and again, until never_stalled.
stalls_begin() {
    STALLS_AGENT=$(agent_pid)
    pcp_spawn stalls -p "$STALLS_AGENT" "$@" >"$PRIVATE/stalls" 2>"$PRIVATE/stalls.err"
    STALLS_PID=$!
    eventually 30 grep -q watching "$PRIVATE/stalls.err"
}

# never_stalled [MILLISECONDS]: no fetch failed or took longer, and pmcd has kept the agent.
# shellcheck disable=SC2120
never_stalled() {
    local fetches failures longest
    pcp_stop "$STALLS_PID"
    read -r fetches failures longest <"$PRIVATE/stalls"
    echo "of $fetches fetches $failures failed, and the longest took $longest ms"
    ((fetches > 1 && failures == 0 && longest <= ${1:-250})) && [[ $(agent_pid) == "$STALLS_AGENT" ]]
}
