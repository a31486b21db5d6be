# shellcheck shell=bash
# A private Redis and pmproxy on loopback, and dashboards' queries as grafana-pcp sends them.

# Starts both. pmproxy, at $PROXY, then stores what is written below $PCP_ARCHIVE_DIR, and
# `pmseries -p $REDIS_PORT` queries it.
series_up() {
    local port
    REDIS_PORT=$(free_port)
    pcp_spawn redis-server --bind 127.0.0.1 --port "$REDIS_PORT" --save '' --logfile redis.log
    eventually 30 redis-cli -h 127.0.0.1 -p "$REDIS_PORT" ping
    # The stock file, which needs no change but for the port.
    sed -E "s/^servers *=.*/servers = 127.0.0.1:$REDIS_PORT/; s/^(secure.enabled) *=.*/\1 = false/" \
        /etc/pcp/pmproxy/pmproxy.conf >"$PRIVATE/pmproxy.conf"
    port=$(free_port)
    PROXY=http://127.0.0.1:$port
    pcp_spawn "$BINADM/pmproxy" -f -A -i 127.0.0.1 -p "$port" -U "$(id -un)" \
        -c "$PRIVATE/pmproxy.conf" -s "$PRIVATE/run/pmproxy.socket" -l pmproxy.log -x fatal.log
    eventually 30 curl -sf "$PROXY/series/ping"
}

series() {
    pmseries -c "$PRIVATE/pmproxy.conf" -h 127.0.0.1 -p "$REDIS_PORT" "$@"
}

# ask PATH [NAME=VALUE...]: pmproxy's answer.
ask() {
    local parameter parameters=()
    for parameter in "${@:2}"; do parameters+=(--data-urlencode "$parameter"); done
    curl -sSfG "${parameters[@]}" "$PROXY/$1"
}

# queries DASHBOARD [PATTERN]: those of its panels that match, one to a line, for all hosts.
queries() {
    jq -r '.panels[].targets[].expr | sub("\\$hosts"; ".*")' "$PROJECT/pcp/grafana/$1.json" | grep -E "${2:-.}"
}

# stored_values QUERY: as the Valkey data source reads them. Fails if there are none.
stored_values() {
    local ids
    ids=$(ask series/query "expr=$1" | jq -r 'join(",")')
    [[ $ids ]] && ask series/values "series=$ids" start=-1hour finish=now interval=1s | jq -e 'select(length > 0)'
}

# lacks_live_values QUERY...: prints those that have no value when the Vector data source has
# polled them twice. Fails if pmproxy does not know one.
lacks_live_values() {
    local context names
    names=$(IFS=, && echo "$*")
    context=$(ask pmapi/context "hostspec=127.0.0.1:$PMCD_PORT" polltimeout=60 | jq -e .context) &&
        ask pmapi/metric "context=$context" "names=$names" | jq -e ".metrics | length == $#" >/dev/null &&
        ask pmapi/fetch "context=$context" "names=$names" >/dev/null && sleep 0.3 &&
        ask pmapi/fetch "context=$context" "names=$names" |
        jq -r '$ARGS.positional - [.values[] | select(.instances | length > 0).name] | .[]' --args "$@"
}
