# shellcheck shell=bash
# Each test gets its own pmcd directory, and an agent built with ASan and UBSan.
bats_require_minimum_version 1.5.0
# shellcheck source=qa/lib/pcp.bash
. "$BATS_TEST_DIRNAME/../lib/pcp.bash"
AGENT_BUILD=$PROJECT/build/sanitized
# GLib's own allocator would hide leaks and overruns from the sanitizers.
export G_SLICE=always-malloc

setup() {
    pcp_prepare
}

teardown() {
    end_test
}

# Fails the test if a sanitizer spoke, also as the agent ended.
end_test() {
    local log
    ((${#STARTED[@]} == 0)) || pcp_stop "${STARTED[@]}"
    eventually 10 no_agent_remains
    log=$(cat "$AGENT_LOG"{.prev,} 2>/dev/null || :)
    pcp_down
    echo "$log"
    [[ $log != *Sanitizer* && $log != *"runtime error"* && $log != *CRITICAL* ]]
}

# All the agent's processes carry its log's name on their command line.
no_agent_remains() {
    ! pgrep -f -- "-l $AGENT_LOG"
}
