# shellcheck shell=bash
# A private pmcd, on loopback, that keeps all its files in one new directory, $PRIVATE.

PROJECT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=/dev/null
read -r BINADM PMDAS SYSTEM_VAR < <(. /etc/pcp.conf && echo "$PCP_BINADM_DIR $PCP_PMDAS_DIR $PCP_VAR_DIR")
export LAB_CACHE=${LAB_CACHE:-${XDG_CACHE_HOME:-${HOME:-}/.cache}/labpmu} # pcp_prepare moves the other
PATH=$PROJECT/build:$PROJECT/build/tools:/usr/bin:$PATH
PMCD_OPTIONS=()

# Makes the directory, and points PCP's programs and ours at it. The agent's file is $CONF.
pcp_prepare() {
    PRIVATE=$(mktemp -d /tmp/hwperf.XXXXXX)
    CONF=$PRIVATE/etc/hwperf/hwperf.conf
    AGENT_LOG=$PRIVATE/log/hwperf.log
    chmod 755 "$PRIVATE"
    install -d "$PRIVATE"/{run,log,tmp/{pmproxy,pmlogger,pmie},etc/hwperf,var/config/pmda}
    ((EUID)) || chown pcp "$PRIVATE/var/config/pmda" "$PRIVATE/run"
    export PCP_RUN_DIR=$PRIVATE/run PCP_LOG_DIR=$PRIVATE/log PCP_ARCHIVE_DIR=$PRIVATE/log \
        PCP_TMP_DIR=$PRIVATE/tmp PCP_TMPFILE_DIR=$PRIVATE/tmp PCP_VAR_DIR=$PRIVATE/var \
        PCP_SYSCONF_DIR=$PRIVATE/etc PMCD_SOCKET=$PRIVATE/run/pmcd.socket PCP_DERIVED_CONFIG='' \
        XDG_CACHE_HOME=$PRIVATE/cache PMLOGGER_LOCAL=1 PMCD_ROOT_AGENT=0
    echo "pmcd 2 dso pmcd_init $PMDAS/pmcd/pmda_pmcd.so" >"$PRIVATE/pmcd.conf"
    sed '/^root *{/,/}/d' "$SYSTEM_VAR/pmns/root_pmcd" >"$PRIVATE/names"
    STARTED=()
}

# pcp_add_agent NAME DOMAIN PMNS_FILE COMMAND...
pcp_add_agent() {
    echo "$1 $2 pipe binary ${*:4}" >>"$PRIVATE/pmcd.conf"
    { echo "#define ${1^^} $2" && cat "$3" && echo; } >>"$PRIVATE/names"
}

# Prints a port below the ephemeral range on which nothing listens.
free_port() {
    local port
    while port=$((20000 + SRANDOM % 12000)); do
        grep -qsi ":$(printf %04x "$port") " /proc/net/tcp{,6} || break
    done
    echo "$port"
}

# Runs a command in the background until pcp_down.
pcp_spawn() {
    (cd "$PRIVATE/log" && exec "$@") 3>&- &
    STARTED+=($!)
}

pcp_start_pmcd() {
    PMCD_PORT=$(free_port)
    export PMCD_PORT
    { echo "root {" && awk '{ print $1 }' "$PRIVATE/pmcd.conf" && echo "}" && cat "$PRIVATE/names"; } |
        "$BINADM/pmcpp" | grep -v '^#' >"$PRIVATE/root"
    pcp_spawn "$BINADM/pmcd" -f -A -i 127.0.0.1 -U "$(id -un)" -c "$PRIVATE/pmcd.conf" \
        -n "$PRIVATE/root" -s "$PMCD_SOCKET" -l pmcd.log -x fatal.log "${PMCD_OPTIONS[@]}"
    PMCD_PID=$!
    eventually 30 test -S "$PMCD_SOCKET" && eventually 30 pminfo -v pmcd.pid
}

# pcp_up [WRAPPER...]: starts pmcd with the agent in $AGENT_BUILD, and waits for its first answer.
# shellcheck disable=SC2120
pcp_up() {
    pcp_add_agent hwperf 397 <(describe pmns) "$@" "${AGENT_BUILD:-$PROJECT/build}/pmdahwperf" \
        -d 397 -l "$AGENT_LOG"
    pcp_start_pmcd && eventually 30 agent_answers
}

# Starts pmproxy, whose address is then $PROXY.
pcp_start_proxy() {
    local port
    port=$(free_port)
    PROXY=http://127.0.0.1:$port
    printf '[%s]\nenabled=false\n' redis keys discover pmseries pmsearch >"$PRIVATE/pmproxy.conf"
    printf '[pmproxy]\nredis.enabled=false\nsecure.enabled=false\n' >>"$PRIVATE/pmproxy.conf"
    pcp_spawn "$BINADM/pmproxy" -f -A -i 127.0.0.1 -p "$port" -U "$(id -un)" \
        -c "$PRIVATE/pmproxy.conf" -s "$PRIVATE/run/pmproxy.socket" -l pmproxy.log -x fatal.log
    eventually 30 curl -sf "$PROXY/metrics?names=pmcd.pid"
}

# pcp_start_logger ARCHIVE INTERVAL METRIC...; its process is then $LOGGER_PID.
pcp_start_logger() {
    echo "log mandatory on $2 { ${*:3} }" >"$1.conf"
    pcp_spawn pmlogger -c "$1.conf" -l "$1.log" "$1"
    # shellcheck disable=SC2034 # for the caller
    LOGGER_PID=$!
    eventually 30 test -s "$1.0"
}

# Ends a process that pcp_spawn started.
pcp_stop() {
    kill "$@" 2>/dev/null || :
    wait "$@" 2>/dev/null || :
}

pcp_down() {
    ((${#STARTED[@]} == 0)) || pcp_stop "${STARTED[@]}"
    rm -rf "$PRIVATE"
}

# eventually SECONDS COMMAND...: repeats the command until it succeeds.
eventually() {
    local deadline=$((${EPOCHREALTIME//[.,]/} + $1 * 1000000))
    until "${@:2}" >/dev/null 2>&1; do
        ((${EPOCHREALTIME//[.,]/} < deadline)) || { "${@:2}"; return; }
        sleep 0.05
    done
}

agent_answers() {
    local reason
    reason=$(value hwperf.source.reason config)
    [[ $reason && $reason != *"being opened"* ]]
}

agent_pid() {
    pgrep -P "$PMCD_PID" -x pmdahwperf
}

# value METRIC [INSTANCE]: prints the value without quotes, or nothing if there is none.
value() {
    local line before="    value "
    [[ -z ${2:-} ]] || before=" or \"$2\"] value "
    while IFS= read -r line; do
        [[ $line == *"$before"* ]] || continue
        line=${line#*"$before"}
        line=${line#\"}
        echo "${line%\"}"
    done < <(pminfo -f "$1")
}

# value_is METRIC INSTANCE PATTERN: whether the whole value matches the glob; says so if not.
value_is() {
    local found
    found=$(value "$1" "$2")
    # shellcheck disable=SC2053 # a pattern is meant
    [[ $found == $3 ]] || { echo "$1[$2] is '$found', not '$3'" && false; }
}

# Joins each row of `hwperf check`, on standard input, into one line.
unwrapped() {
    sed -zE 's/\n {20,}/ /g'
}

# is_tidy: whether the output of `hwperf check`, on standard input, fits 80 columns, has no word
# twice at the start of a row, and gives no long reason twice. Says so if not.
is_tidy() {
    local text
    text=$(sed 1d) # the configuration's path
    ! grep -E '.{81}' <<<"$text" && unwrapped <<<"$text" | awk '
        $1 ":" == $3 || NF > 2 && ($2 == $3 || $2 == $4) { print "a word twice:", $0; untidy = 1 }
        { reason = substr($0, 33); sub(/^[^ ]*: /, "", reason) }
        length(reason) > 40 && seen[reason]++ { print "said before:", $0; untidy = 1 }
        END { exit untidy || NR < 10 }'
}

# Replaces the agent's configuration with standard input, the way editors do.
configure() {
    cat >"$CONF.new" && mv "$CONF.new" "$CONF"
}

# within PERCENT EXPECTED FOUND; says so if not.
within() {
    awk -v percent="$1" -v expected="$2" -v found="$3" 'BEGIN {
        if (found != "" && (found - expected) ^ 2 <= (expected * percent / 100) ^ 2) exit
        printf "expected %s within %s%%, found \"%s\"\n", expected, percent, found
        exit 1
    }'
}

# The perf_event descriptors that a process holds.
counter_descriptors() {
    # Callers put the result in arithmetic, where no output would pass for 0.
    [[ $1 =~ ^[0-9]+$ && -d /proc/$1/fd ]] || { echo "no such process: '$1'" && return 1; }
    find "/proc/$1/fd" -lname '*perf_event*' | wc -l
}

# restart_agent [SIGNAL [PROCESS]]: kills the agent, or one of its processes, and waits until all
# of them have ended and pmcd has a new one.
restart_agent() {
    local old
    old=$(pgrep -d , -f -- "-l $AGENT_LOG")
    kill "-${1:-TERM}" "${2:-$(agent_pid)}"
    eventually 30 have_ended "$old" || return
    # pmcd restarts an agent by itself, but only once a minute, and a signal would interrupt that.
    eventually 2 agent_answers >/dev/null 2>&1 && return
    kill -HUP "$PMCD_PID"
    eventually 30 agent_answers
}

have_ended() {
    [[ $(ps -o stat= -p "$1") != *[RSDT]* ]]
}
