#!/usr/bin/env bats
# Many machines: Prometheus, and PCP's own way with pmlogger, pmproxy and Redis.
load common
load ../lib/clients
load ../lib/series
load ../vmware/host

setup() {
    pcp_prepare
    clients_prepare
}

# prometheus_up NAMES
prometheus_up() {
    PROMETHEUS=127.0.0.1:$(free_port)
    cat >"$PRIVATE/prometheus.yml" <<EOF
scrape_configs:
  - job_name: hwperf
    scrape_interval: 1s
    params:
      names: ['$1']
    static_configs:
      - targets: ['${PROXY#http://}']
EOF
    pcp_spawn prometheus --config.file="$PRIVATE/prometheus.yml" --storage.tsdb.path="$PRIVATE/tsdb" \
        --web.listen-address="$PROMETHEUS" --log.level=error
}

# promql QUERY FILTER: jq's answer about the result.
promql() {
    curl -sfG --data-urlencode "query=$1" "http://$PROMETHEUS/api/v1/query" | jq -er ".data.result | $2"
}

# A clock counts a second of each CPU every second.
node0_rate_is_right() {
    local cpus=(/sys/devices/system/node/node0/cpu[0-9]*)
    within 3 $((${#cpus[@]} * 1000000000)) \
        "$(promql 'sum by (node) (irate(hwperf_pernode_clock[1m]))' '.[] | select(.metric.node == "0").value[1]')"
}

# has_instance METRIC NAME
has_instance() {
    promql "$1" '.[].metric.instname' | grep -xF -- "$2"
}

@test "Prometheus computes a node's rate, and keeps hostile names as they are" {
    printf '%s\n' '[events]' 'clock = cpu-clock' '[sampling]' 'event = cpu-clock' 'stacks = yes' | configure
    pcp_up
    pcp_start_proxy
    prometheus_up hwperf.pernode.clock,hwperf.region.calls,hwperf.sample
    HWPERF_EVENTS=none "$PROJECT/build/library/subject" named $'a"} 1\n#\\\xff\\'
    objcopy --redefine-sym $'spin=b",x="\\n\n{}\\' "$PROJECT/build/sampling/hot" "$PRIVATE/hot"
    eventually 30 value_is hwperf.source.state sampling 0
    "$PRIVATE/hot" spin 300

    eventually 60 node0_rate_is_right
    eventually 30 has_instance hwperf_region_calls $'root/subject/a"}%201%0A#\\%FF\\'
    eventually 30 has_instance hwperf_sample_function 'hot:b%22%2Cx=%22%5Cn%0A{}%5C'
    # Its parser is stricter than the server's. Status 3 is advice about names, which are PCP's.
    ask metrics names=hwperf >"$PRIVATE/scrape"
    promtool check metrics <"$PRIVATE/scrape" >/dev/null 2>&1 || (($? == 3))

    # pmproxy spells what is not ASCII in a way of its own, which must not spoil the scrape.
    HWPERF_EVENTS=none "$PROJECT/build/library/subject" named résumé
    eventually 30 promql 'hwperf_region_calls{instname =~ "root/subject/r.+sum.+"}' '.[]'
}

@test "the manual's Prometheus query has the true rate around a vMotion, and none across it" {
    # shellcheck disable=SC2016 # Markdown's quotes
    query=$(sed -n 's/^| Stolen CPUs | `\(.*\)` |$/\1/p' "$PROJECT/docs/fleet.md")
    vmware_prepare
    vmware_rate CpuStolenMs=200
    vmware_up
    pcp_start_proxy
    prometheus_up hwperf.vmware.cpu.stolen,hwperf.source.missed
    has_history() { (($(promql 'count_over_time(hwperf_vmware_cpu_stolen[1h])' 'first.value[1]') >= 6)); }
    eventually 60 has_history
    began=$EPOCHSECONDS
    sleep 1
    vmware_migrate
    sleep 9
    query=${query//2m/6s}
    curl -sfG --data-urlencode "query=${query//1m/4s}" -d "start=$began" -d "end=$EPOCHSECONDS" -d step=0.5 \
        "http://$PROMETHEUS/api/v1/query_range" | jq -c '[.data.result[0].values[][1] | tonumber]' |
        tee /dev/stderr | jq -e 'length > 4 and length < 15 and all(. > 0.19 and . < 0.21)'
}

# machine NAME STOLEN: until it is stopped, runs a pmcd of that name in a VM from which so many
# milliseconds are stolen each second. Its port is in $PRIVATE/NAME.
machine() {
    local port_file=$PRIVATE/$1
    hostname "$1"
    pcp_prepare
    trap 'pcp_down; exit' TERM
    vmware_prepare
    vmware_rate CpuStolenMs="$2"
    vmware_up
    eventually 30 value_is hwperf.source.state vmware 0
    echo "$PMCD_PORT" >"$port_file"
    wait
}

# One query gives a series for each host, in which N tenths of a second are stolen from nodeN.
stolen_rates_are_right() {
    local n rates id
    rates=$(series 'rate(hwperf.vmware.cpu.stolen[samples:2])')
    for n in 1 2 3; do
        id=$(series "hwperf.vmware.cpu.stolen{hostname == \"node$n\"}")
        [[ $id ]] && within 5 $((n * 100000000)) "$(awk -v id="$id" '$NF == id { print $(NF - 1) }' <<<"$rates")" || return
    done
}

covers_three_hosts() {
    stored_values "$1" | jq -e 'map(.series) | unique | length == 3'
}

@test "one query covers three machines, each with its own pmlogger" {
    export PCP_ARCHIVE_DIR=$PRIVATE/archives
    mkdir -p "$PCP_ARCHIVE_DIR"/node{1,2,3}
    for n in 1 2 3; do
        pcp_spawn unshare --uts bash -c ". '$PROJECT/qa/lib/pcp.bash'; . '$PROJECT/qa/vmware/host.bash'
            $(declare -f machine); PRIVATE=$PRIVATE machine node$n ${n}00"
    done
    series_up
    for n in 1 2 3; do
        eventually 60 test -s "$PRIVATE/node$n"
        host=127.0.0.1:$(<"$PRIVATE/node$n")
        pmlogconf -c -q -h "$host" "$PRIVATE/config.node$n" </dev/null >/dev/null
        pcp_spawn pmlogger -h "$host" -t 0.5 -c "$PRIVATE/config.node$n" -l "node$n.log" "$PCP_ARCHIVE_DIR/node$n/today"
    done
    eventually 60 stolen_rates_are_right
    while read -r query; do
        eventually 30 covers_three_hosts "$query"
    done < <(queries fleet 'vmware|state')
}
