#!/usr/bin/env bats
# Sampling through pmcd: the figures, the records and who gets them, and the processes behind them.
load common
load ../sampling/sampling

# watch_records FILE: starts pmevent, whose process is then $READER, and waits for its first fetch.
watch_records() {
    pcp_spawn stdbuf -oL pmevent -t 0.05 hwperf.sample.records >"$1"
    READER=$!
    eventually 20 grep -q 'event records' "$1"
}

# Prints "COMMAND PID TID CPU SYMBOL PERIOD COMPANION" for each record, or "missed COUNT".
records() {
    awk 'function flush() {
            if ("pid" in field)
                print field["command"], field["pid"], field["tid"], field["cpu"], field["symbol"],
                    field["period"], field["companion"]
            delete field
        }
        /--- event record/ { flush() }
        /missed event records/ { print "missed", $2 }
        sub(/^ *hwperf.sample.record./, "") { gsub(/"/, ""); field[$1] = $2 }
        END { flush() }' "$1"
}

# mark NAME FILE...: runs a program of that name until it has shown up in each file.
mark() {
    local file
    cp "$HOT" "$PRIVATE/$1"
    taskset -c 0 "$PRIVATE/$1" faults 5000
    for file in "${@:2}"; do
        eventually 20 grep -q "command \"$1\"" "$file"
    done
}

@test "a 60/30/10 split is within 3 points of perf report on the same run" {
    sampling_up 'event = cpu-clock' 'frequency = 4001' 'stacks = frame-pointers' 'instances = 100000'
    perf record -q -N -e cpu-clock -F 3989 -o "$PRIVATE/perf.data" "$HOT" split 1500 deep 50
    perf report -i "$PRIVATE/perf.data" --stdio -q -F period,symbol >"$PRIVATE/report"
    took function hot:spin 50
    shares function | awk '
        FILENAME != "-" && $NF ~ /^(sixty|thirty|ten)$/ { theirs[$NF] = $1; their_sum += $1 }
        sub(/^hot:/, "", $1) && $1 in theirs { ours[$1] = $2; our_sum += $2 }
        END {
            for (name in theirs) {
                print name, our = 100 * ours[name] / our_sum, their = 100 * theirs[name] / their_sum
                close_enough += (our - their) ^ 2 <= 9
            }
            exit close_enough != 3
        }' "$PRIVATE/report" -
    took command hot 1500
    took stack 'hot,.*,hot:main,hot:burn,hot:repeat,hot:split,hot:sixty' 900
    took stack 'hot,.*,hot:deep,(hot:descend,)+hot:spin' 50
    all_is_accounted_for
}

@test "50,000 faults at a period of 100 give 500 records, each with its companion" {
    sampling_up 'event = page-faults' 'period = 100' 'companion = page-faults:k'
    watch_records "$PRIVATE/events"
    # A CPU's counter is shared with whatever else runs there, so let little else run.
    chrt -f 1 taskset -c 0 "$HOT" faults 50000 &
    pid=$!
    wait $pid
    mark last "$PRIVATE/events"
    records "$PRIVATE/events" >"$PRIVATE/records"
    within 2 500 "$(grep -c "^hot $pid $pid 0 [^ ]* 100 " "$PRIVATE/records")"
    within 3 500 "$(grep -cE "^hot .* (hot:fault|\[kernel\]:[a-z_].*) 100 25$" "$PRIVATE/records")"
    eventually 20 value_is hwperf.sample.command hot "$(grep -c '^hot ' "$PRIVATE/records")00"
    value_is hwperf.sample.stack '[unknown]' ''
}

@test "in frequency mode, a sample weighs its period" {
    sampling_up 'event = page-faults' 'frequency = 5000'
    chrt -f 1 taskset -c 0 "$HOT" faults 200000
    eventually 20 weighs_at_least command hot 180000
    within 10 200000 "$(weight command hot)"
}

@test "a slow client is told exactly what a fast one got instead" {
    sampling_up 'event = page-faults' 'period = 100' 'records = 2000'
    watch_records "$PRIVATE/fast"
    watch_records "$PRIVATE/slow"
    mark first "$PRIVATE"/{fast,slow}
    kill -STOP "$READER"
    for burst in 1 2 3; do
        taskset -c 0 "$HOT" faults 70000
        mark "burst$burst" "$PRIVATE/fast"
    done
    kill -CONT "$READER"
    eventually 20 grep -q missed "$PRIVATE/slow"
    mark last "$PRIVATE"/{fast,slow}
    between() {
        records "$1" | awk '$1 == "first" { on = 1 } $1 == "last" { print count; exit }
            on { count += $1 == "missed" ? $2 : 1 }'
    }
    within 0 "$(between "$PRIVATE/fast")" "$(between "$PRIVATE/slow")"
    within 5 2100 "$(records "$PRIVATE/fast" | grep -c '^hot ')"
}

@test "every sample of an overrun is counted, or counted as lost" {
    sampling_up 'event = page-faults' 'period = 10' 'buffer = 64'
    before=$(value hwperf.sample.lost)
    kill -STOP "$(profiler_pid)"
    taskset -c 0 "$HOT" faults 100000
    # Meanwhile the agent answers.
    value_is hwperf.sample.count '' '[0-9]*'
    kill -CONT "$(profiler_pid)"
    # The kernel tells of a loss with the next sample that fits. 64 KiB hold 2,048 samples.
    has_lost() {
        taskset -c 0 "$HOT" faults 100 && (($(value hwperf.sample.lost) - before >= 10000 - 2048))
    }
    eventually 20 has_lost
}

@test "records go to root and the group, and to nobody else" {
    sampling_up 'event = cpu-clock' 'group = 4242'
    fetch_as() {
        run setpriv --reuid "$1" --regid "$2" --groups "$3" pminfo -f hwperf.sample.{records,count}
        [[ $output == *'hwperf.sample.count'*' value '[0-9]* ]]
    }
    fetch_as 0 0 0
    [[ $output != *'No permission'* ]]
    fetch_as 4000 4242 4000
    [[ $output != *'No permission'* ]]
    fetch_as 4000 4000 4001,4242
    [[ $output != *'No permission'* ]]
    fetch_as 4000 4000 4001,424
    [[ $output == *'No permission'* ]]
    fetch_as pcp 4242 4242
    [[ $output == *'No permission'* ]]
    # This client takes the place that root's has just left.
    pminfo -f hwperf.sample.records
    pminfo -h "127.0.0.1:$PMCD_PORT" -f hwperf.sample.records | grep 'No permission'

    # This pmproxy even runs as root. It speaks PCP's protocol and HTTP.
    pcp_start_proxy
    pminfo -h "127.0.0.1:$PMCD_PORT@${PROXY#http://}" -f hwperf.sample.records | grep 'No permission'
    for host in "127.0.0.1:$PMCD_PORT" "unix:$PMCD_SOCKET"; do
        curl -sf "$PROXY/pmapi/fetch?hostspec=$host&names=hwperf.sample.records,hwperf.sample.count" |
            jq -e '[.values[].instances[0].value | type] == ["null", "number"]'
    done
    cp "$(command -v pminfo)" "$PRIVATE/pmproxy"
    "$PRIVATE/pmproxy" -f hwperf.sample.records | grep 'No permission'
}

@test "instances are bounded, and still account for every sample" {
    sampling_up 'event = cpu-clock' 'frequency = 999' 'stacks = frame-pointers' 'instances = 3' 'idle = 1'
    "$HOT" split 200 library 100
    eventually 20 weighs_at_least function '\[other\]' 1
    pcp_spawn "$HOT" spin 60000
    eventually 30 value_is hwperf.sample.evicted.function '' '[1-9]*'
    (($(shares function | wc -l) <= 3 + 2 && $(shares stack | wc -l) <= 3 + 1 + 2))
    all_is_accounted_for
}

@test "sampling follows the configuration, survives a crash, and leaves nothing when off" {
    publish_workload
    has_no_sampler() { [[ $(sampler_pid || echo $?) == 1 ]]; }
    pcp_up
    sampling_is 2 '*names no event'
    has_no_sampler
    value_is hwperf.sample.count '' ''

    sample 'event = cpu-clock' 'frequency = 999'
    sampling_is 0 'cpu-clock at 999 Hz'
    [[ $(ps -o user= -p "$(profiler_pid)") == nobody ]]
    [[ $(counter_descriptors "$(sampler_pid)") == 0 && $(counter_descriptors "$(agent_pid)") == 0 ]]
    (($(counter_descriptors "$(profiler_pid)") > 0))
    "$HOT" spin 100
    sample 'event = cpu-clock:u' 'period = 1000000'
    sampling_is 0 '*period of 1000000'
    value_is hwperf.sample.event '' cpu-clock:u
    took function hot:spin 100

    kill -KILL "$(profiler_pid)"
    eventually 20 grep -q 'profiler ended unexpectedly' "$AGENT_LOG"
    sampling_is 0
    value_is hwperf.sample.function hot:spin 0
    value_is hwperf.source.missed sampling '[1-9]*'
    "$HOT" spin 100
    took function hot:spin 100

    sample 'event = cpu-clok'
    sampling_is 3 "*hwperf.conf:4: unknown event 'cpu-clok'*cpu-clock*"
    value_is hwperf.sample.function hot:spin ''
    eventually 20 has_no_sampler
}

@test "a reload that asks the same of the profiler keeps it" {
    sampling_up 'event = cpu-clock' 'frequency = 999'
    before=$(profiler_pid)
    pcp_spawn strace -f -e trace=execve -o "$PRIVATE/started" -p "$(pgrep -x hwperf-opener -P "$(agent_pid)")"
    eventually 10 grep -E 'TracerPid:.[1-9]' "/proc/$(pgrep -x hwperf-opener -P "$(agent_pid)")/status"
    sample 'event = cpu-clock' 'frequency = 999' 'instances = 1' '[events]' 'added = cs'
    eventually 20 value_is hwperf.event.state added 0
    [[ $(profiler_pid) == "$before" ]]
    kill "${STARTED[-1]}"
    wait "${STARTED[-1]}" || :
    # The planner has come and gone, and no other sampler has been started.
    grep exited "$PRIVATE/started"
    run -1 grep execve "$PRIVATE/started"
    (($(shares function | wc -l) <= 1 + 2))

    sample 'event = cpu-clock' 'stacks = yes'
    sampling_is 0 '*with stacks'
    "$HOT" spin 50
    took stack 'hot,.*,hot:repeat,hot:spin' 50
}

@test "without root, it samples if the kernel allows, and else names the setting" {
    sample 'event = cpu-clock'
    install -t "$PRIVATE" "$AGENT_BUILD"/{pmdahwperf,hwperf-sampler}
    chown pcp "$PRIVATE/log"
    AGENT_BUILD=$PRIVATE pcp_up "$(command -v setpriv)" --reuid pcp --regid pcp --clear-groups
    if (($(</proc/sys/kernel/perf_event_paranoid) > 0)); then
        sampling_is 3 '*perf_event_paranoid*'
    else
        sampling_is 0
    fi
}

@test "hwperf check says what would be sampled, or what is wrong" {
    refused() {
        sample "${@:2}"
        run -1 hwperf check
        [[ $output == *"$1"* ]]
    }
    sample 'event = cycles:u' 'companion = instructions'
    run -0 hwperf check
    compgen -G '/sys/bus/event_source/devices/cpu*' ||
        [[ $(unwrapped <<<"$output") == *'cpu-clock:u at 99 Hz; in place of cycles:u'*'without the companion'* ]]
    refused ":6: set either 'frequency' or 'period'" 'event = cs' 'period = 1' 'frequency = 9'
    refused ":5: 'period' must be a whole number" 'event = cs' 'period = 0'
    refused ':4: a clock'\''s period is in nanoseconds' 'event = cpu-clock' 'period = 100'
    refused ":5: unknown event 'page-fault'" 'event = cs' 'companion = page-fault'
    refused 'power of two' 'event = cs' 'buffer = 100'
    refused 'yes, no or frame-pointers' 'event = cs' 'stacks = maybe'
    refused "no group 'no-such'" 'event = cs' 'group = no-such'
}
