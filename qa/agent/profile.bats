#!/usr/bin/env bats
# hwperf profile: live, from an archive and from reports, and in the programs that read its output.
load common
load ../sampling/sampling

STACKS=('event = cpu-clock' 'frequency = 199' 'stacks = yes')
ARCHIVE=archive

teardown_file() {
    rmdir "$(cgroup_top)"/hwperf-profile-*.service 2>/dev/null || :
}

cgroup_top() {
    awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts
}

record_up() {
    sampling_up "${STACKS[@]}" "$@"
    cd "$PRIVATE" || return
    pcp_start_logger "$PRIVATE/$ARCHIVE" '1 second' hwperf.sample.profile
    eventually 60 hwperf profile -a $ARCHIVE
}

# Ends the archive once it has every sample up to now.
record_down() {
    cp "$HOT" last && ./last spin 50
    eventually 60 hwperf profile -a $ARCHIVE --command last
    pcp_stop "$LOGGER_PID"
}

# folded_weight REGEX OPTION...: the weight of the stacks that match.
folded_weight() {
    hwperf profile --folded "${@:2}" | pattern=$1 awk '$0 ~ ENVIRON["pattern"] { sum += $NF } END { printf "%.0f\n", sum }'
}

# The start of the next second, once it has come, as -S takes it.
next_second() {
    local second=$((EPOCHSECONDS + 1))
    eventually 5 has_come $second && date -d @$second '+@%b %d %T %Y'
}

has_come() {
    ((EPOCHSECONDS >= $1))
}

@test "a spike from a new program is found in an archive, to the second, and compared" {
    record_up 'instances = 1'
    cp "$HOT" spike && cp "$HOT" calm
    quiet=$(next_second)
    ./calm spin 200
    start=$(next_second)
    ./spike deep 600
    end=$(next_second)
    ./calm heavy 200
    record_down

    run -0 hwperf profile -a $ARCHIVE -S "$start" -T "$end" -n 0
    grep -E '^ +[0-9.]+% +[0-9.]+% +spike .*spike:spin$' <<<"$output"
    [[ $output != *' calm:'* ]]
    within 25 600000000 "$(folded_weight 'spike:main;.*spike:deep;.*spike:spin ' -a $ARCHIVE -S "$start" -T "$end")"
    run -1 hwperf profile -a $ARCHIVE -S "$end" --command spike
    # Recursion counts once in a total.
    hwperf profile -a $ARCHIVE --command 'spi*' --by function -n 0 |
        awk '$3 == "spike:descend" { found = $1 + 0 < 10 && $2 + 0 > 80 && $2 + 0 <= 100 } END { exit !found }'

    run -0 hwperf profile -a $ARCHIVE -S "$start" -T "$end" --baseline "$quiet" -n 0
    grep -E '^ *-[0-9.]+% +[0-9.]+% +0.0% +calm .*calm:spin$' <<<"$output"

    # Each record stands alone.
    pmlogextract -S "$start" $ARCHIVE cut
    within 25 200000000 "$(folded_weight 'calm:heavy' -a cut)"
}

@test "the recorded profile has exactly the weight that the counters have, beside a fast client" {
    record_up
    pcp_spawn pmval -t 0.05 hwperf.sample.profile >/dev/null
    cp "$HOT" weighed && ./weighed split 300 library 100
    record_down
    eventually 20 value_is hwperf.sample.command weighed "$(folded_weight . -a $ARCHIVE --command weighed)"
}

@test "two services with one program do not merge" {
    top=$(cgroup_top)
    [[ $top ]] && ! grep -q perf_event /proc/self/cgroup || skip "needs cgroup v2"
    mkdir "$top/hwperf-profile-early$$.service"
    record_up
    mkdir "$top/hwperf-profile-late $$.service"
    inside() {
        (echo 0 >"$top/hwperf-profile-$1$$.service/cgroup.procs" && exec "$HOT" "${@:2}")
    }
    inside early deep 300
    inside 'late ' heavy 300
    record_down
    run -0 hwperf profile -a $ARCHIVE --command hot
    grep -E "hot +/hwperf-profile-early$$.service +hot:spin" <<<"$output"
    grep -E "hot +/hwperf-profile-late $$.service +hot:spin" <<<"$output"
    run -0 hwperf profile -a $ARCHIVE --cgroup "hwperf-profile-early$$.service" --folded
    [[ $output == *hot:deep* && $output != *hot:heavy* ]]
}

@test "pprof and a browser read it, and hostile names stay text" {
    hostile='</text><script>attacked=1</script>]]>&amp;"; '"'"
    record_up
    objcopy --redefine-sym "spin=$hostile"$'\e\xff' "$HOT" evil
    ./evil deep 300 heavy 300
    record_down
    hwperf profile -a $ARCHIVE --command evil --pprof -o cpu.pb.gz
    hwperf profile -a $ARCHIVE --command evil --svg -o flame.svg
    deep=$(folded_weight evil:deep -a $ARCHIVE --command evil)
    share=$(jq -n "100 * $deep / $(folded_weight . -a $ARCHIVE --command evil)")
    hwperf profile -a $ARCHIVE --command evil | grep -F "evil:$hostile%1B%FF"

    HOME=$PRIVATE go tool pprof -top -unit=ns -symbolize=none -tagfocus=command=evil cpu.pb.gz >top
    grep -E " ${deep}ns +[0-9.]+% +deep$" top
    grep -F "$hostile%1B%FF" top

    cp "$PROJECT/qa/sampling/browser.html" .
    HOME=$PRIVATE chromium --headless --no-sandbox --disable-gpu --allow-file-access-from-files \
        --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom "file://$PRIVATE/browser.html" 2>/dev/null |
        python3 -c 'import re, sys, urllib.parse; print(urllib.parse.unquote(re.search("seen\">(.*?)<", sys.stdin.read())[1]))' | tee seen
    jq -e --arg name "evil:$hostile%1B%FF" '(.names | index($name)) and .scripts == 1 and (.attacked | not)' seen
    within 1 "$share" "$(jq .before seen)"
    within 1 "$share" "$(jq .reset seen)"
    within 5 "$share" "$(jq -r .matched seen | tr -dc 0-9.)"
    jq -e '.zoomed[0] > 99 and .zoomed[1] == 0' seen
}

@test "stripped code is named later from its debug file" {
    record_up
    objcopy --only-keep-debug "$HOT" later.debug
    strip -o bare "$HOT"
    ./bare spin 100
    record_down
    hwperf profile -a $ARCHIVE --command bare --folded | grep "@$(readelf -n bare | sed -n 's/.*Build ID: //p')\]"
    run -0 hwperf profile -a $ARCHIVE --command bare --symbols "$HOT-fixed"
    [[ $output != *bare:spin* ]]
    hwperf profile -a $ARCHIVE --command bare --symbols later.debug --folded | grep 'bare:repeat;bare:spin '
}

@test "with sampling off, root borrows it, and others are told how to turn it on" {
    publish_workload
    pcp_up
    install -t "$PRIVATE" "$PROJECT/build/hwperf"
    run -1 setpriv --reuid 4000 --regid 4000 --clear-groups "$PRIVATE/hwperf" profile
    [[ $output == *'sampling is off'*'[sampling]'* ]]
    pcp_spawn "$HOT" deep 600000
    sees_stack() { hwperf profile -t 2 --folded | grep 'hot:main;.*hot:deep;.*hot:spin '; }
    eventually 60 sees_stack
    sampling_is 2 '*names no event'
}

@test "code that first runs within an interval has its whole weight in that interval's rate" {
    sampling_up "${STACKS[@]}"
    cd "$PRIVATE"
    pcp_start_logger "$PRIVATE/$ARCHIVE" '1 second' hwperf.sample.total hwperf.rate.sample
    has_rates() { pmdumplog $ARCHIVE hwperf.rate.sample.command | grep "$1\"\] value [1-9]"; }
    eventually 60 has_rates ''
    cp "$HOT" newcomer && ./newcomer spin 100
    eventually 60 has_rates newcomer
    pcp_stop "$LOGGER_PID"
    # In every record, the functions add up to the total.
    pmdumplog $ARCHIVE hwperf.rate.sample.{function,total} | awk '
        function judge() { wrong += (sum - total) ^ 2 > (total / 1000) ^ 2; sum = total = 0 }
        /^[0-9][0-9]:/ { judge() }
        / value / { if (/sample.total/) total = $NF; else sum += $NF }
        END { judge(); exit wrong }'
    PCP_DERIVED_CONFIG=$PROJECT/pcp/derived/hwperf.conf pmrep -c "$PROJECT/pcp/pmrep/hwperf.conf" -a $ARCHIVE :hwperf-top |
        grep -E 'newcomer:[a-z]+ +[0-9]'
}

@test "libhwperf's reports are read, and misuse is explained" {
    run -0 --separate-stderr hwperf profile --folded "$PROJECT/qa/library/version1.hwperf"
    [[ $output == 'reco;[region]:tracking;[kernel]:[unknown] 1000
reco;[region]:tracking;linux-vdso.so.1:[unknown] 3000
reco;[unknown]:[unknown] 2000' ]]
    refused() {
        run "-$1" hwperf profile "${@:3}"
        [[ $output == *"$2"* ]]
    }
    : >"$PRIVATE/empty"
    refused 1 'empty is empty' "$PRIVATE/empty"
    refused 2 'choose one' --svg --folded
    refused 2 'needs a window' --baseline @03:00
    refused 2 'takes function' --by thread
    refused 1 'No such file' -a /nonexistent
    refused 1 'no sample matches' --command other "$PROJECT/qa/library/version1.hwperf"
    refused 1 'cannot write' -o /nonexistent/file "$PROJECT/qa/library/version1.hwperf"
}
