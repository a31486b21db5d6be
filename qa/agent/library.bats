#!/usr/bin/env bats
# libhwperf with no agent.
load common
load ../library/library

# Only in a mount namespace of its own.
hide_core_pmus() {
    devices=/sys/bus/event_source/devices
    software=$(realpath $devices/software)
    mount -t tmpfs none $devices && ln -s "$software" $devices
}

@test "recursion counts each fault once" {
    "$SUBJECT" recurse
    faults_are even 4000 2000
    faults_are odd 3900 2000
    says '20 20' '[.regions[].calls] | join(" ")'
}

@test "threads that exit keep their sums, free their descriptors, and end what they left open" {
    (ulimit -n 48 && "$SUBJECT" churn)
    faults_are closed 4000 4000
    faults_are open 2000 2000
    says '200 200 0' '"\(.processes[0].threads) \(region("open").mismatches) \(region("closed").mismatches)"'
}

@test "each forked child that uses regions has its own sums and its own report" {
    HWPERF_REPORT=report.gz "$SUBJECT" forks
    children=(report.[0-9]*.gz)
    [[ ${#children[@]} == 2 ]]
    gzip -t report.gz
    faults_are work 2000 2000 report.gz
    says '1 0' 'region("work") | "\(.calls) \(.mismatches)"' "${children[0]}"
    faults_are work 6000 6000 report*.gz
    says '1 0' 'region("across") | "\(.calls) \(.mismatches)"' report*.gz
    # ASan's allocator can stay locked in a child if the library's thread is starting at the fork.
    HWPERF_SOCKET=none "$SANITIZED_SUBJECT" forks
}

@test "ranks and programs that run at once keep their reports, and a later run takes the name" {
    OMPI_COMM_WORLD_RANK=3 "$SUBJECT" named three
    SLURM_STEP_ID=0 SLURM_PROCID=4 "$SUBJECT" named four
    says three '.regions[].name' report.rank3
    says four '.regions[].name' report.rank4

    start_subject nest wait
    "$SUBJECT" named second
    kill -USR1 "$SUBJECT_PID" && wait "$SUBJECT_PID"
    says 8 'region("child").calls'
    says second '.regions[].name' report.[0-9]*
    "$SUBJECT" named later
    says later '.regions[].name'
    says 8 'region("child").calls' report.*T*
}

@test "a mismatched end is refused and counted, and leaves the stack alone" {
    "$SANITIZED_SUBJECT" mismatch
    says 'inner 1 0,never 0 1,outer 1 1' '[.regions[] | "\(.name) \(.calls) \(.mismatches)"] | sort | join(",")'
    hwperf report report | grep 'outer: unpaired begins or ends: 1'
}

@test "warm-up leaves out whole passes and their samples, and each later call can be kept" {
    HWPERF_WARMUP=2 HWPERF_KEEP_CALLS=1 HWPERF_SAMPLE=page-faults@10 "$SUBJECT" passes
    says '3 3' '[.regions[].calls] | join(" ")'
    faults_are step 1200 1200
    within 2 120 "$(query 'samples("step"; "touch_pages")')"
    says '3 4 5' '[.calls[] | select(.region == "step").exclusive["page-faults"] / 100 | round] | join(" ")' \
        --calls report
    says '0 0 0' '[.calls[] | select(.region == "event").exclusive["page-faults"] / 10 | round] | join(" ")' \
        --calls report
}

@test "the library's work for 10,000 new regions is charged to none" {
    # A file's pages would fault again whenever the kernel chose to write them back.
    HWPERF_REPORT=/dev/stdout "$SUBJECT" many 10000 >report
    says 10000 '[.regions[] | select(.calls == 2)] | length'
    (($(query 'region("all").inclusive["page-faults"]') < 20))
}

@test "a pair makes two reads with four software events, and no system call with none" {
    calls() {
        HWPERF_REPORT='' HWPERF_EVENTS=$1 strace -o trace "$SUBJECT" "$2" one
        wc -l <trace
    }
    events='page-faults cs migrations task-clock'
    within 1 1998 $(($(calls "$events" pairs) - $(calls "$events" named)))
    # Without a vDSO clock, reading the time is a system call.
    calls none pairs && (($(grep -vc clock_gettime trace) < 500))
}

@test "hwperf_init names a misspelt event, and the rest is counted" {
    unset HWPERF_EVENTS
    run -0 "$SUBJECT" initialise early
    [[ $output == "page-fautls: unknown event"*"'page-faults'"* ]]
    says 'null' 'region("inner").inclusive["page-fautls"]' early
    faults_are inner 1000 1000 early
}

@test "commas part events, except between a PMU's slashes" {
    HWPERF_EVENTS='page-faults,software/config=5,config1=0/u, task-clock' "$SUBJECT" recurse
    says 'page-faults software/config=5,config1=0/u task-clock' '[.events[].spec] | join(" ")'
    within 1 2000 "$(query 'region("odd").exclusive["software/config=5,config1=0/u"]')"
}

@test "without a core PMU, cpu-clock is sampled in place of cycles" {
    HWPERF_SAMPLE=cycles:u@200000 unshare --mount sh -c "$(declare -f hide_core_pmus); hide_core_pmus && $SUBJECT spin"
    says 'cpu-clock:u 200000 true' '"\(.sampled[0].spec) \(.sampled[0].period) \(.samples | length > 0)"'
    says 'cpu-clock:u is sampled in place of cycles:u: *' '.warnings[]'
}

@test "faulty settings are named in the report, and nothing is printed" {
    HWPERF_EVENTS="NO_SUCH_EVENT page-faults" HWPERF_WARMUP=many HWPERF_SAMPLE=cycles \
        run -0 "$SANITIZED_SUBJECT" keeps-state
    [[ -z $output ]]
    run -0 hwperf report report
    [[ $output == *"unknown event 'NO_SUCH_EVENT'"*"HWPERF_WARMUP is 'many'"*"write SPEC@PERIOD"* ]]
}

@test "past a limit calls are refused, and the report says so" {
    HWPERF_EVENTS=none "$SANITIZED_SUBJECT" limits
    says '65536 0' 'region("deep") | "\(.calls) \(.mismatches)"'
    says '6 calls are missing*' '.warnings[]'
}

@test "the host keeps its descriptors, and a total that lacks some threads has no value" {
    (ulimit -n 48 && "$SUBJECT" crowd)
    faults_are alone 1000 1000
    says '64 null' 'region("crowd") | "\(.calls) \(.inclusive["page-faults"])"'
    says "*ulimit -n*" '.events[0].problem'
}

@test "a host that closes every descriptor keeps its new files, and gets its report" {
    HWPERF_SOCKET=none timeout 30 "$SANITIZED_SUBJECT" closes-everything own
    [[ ! -s own ]]
    says '2 null' 'region("after") | "\(.calls) \(.inclusive["page-faults"])"'
}

@test "a host that locks its memory does not pay for sums that are not used" {
    HWPERF_SOCKET=none "$SUBJECT" locks-memory
    says 1 'region("work").calls'
}

@test "a host that gives up root gets its report, with a count or the setting that forbids one" {
    "$SUBJECT" gives-up-root
    says 1 'region("work").calls'
    if (($(</proc/sys/kernel/perf_event_paranoid) < 2)); then
        says '[0-9]*' 'region("work").inclusive["page-faults"]'
    else
        says 'null *perf_event_paranoid*' '"\(region("work").inclusive["page-faults"]) \(.events[0].problem)"'
    fi
}

@test "a report to standard output and the host's output do not overwrite each other" {
    HWPERF_REPORT=/dev/stdout "$SUBJECT" prints >both
    [[ $(tail -n 1 both) == "the host's own line" ]]
    says 1 'region("work").calls' <(head -n -1 both)
}

@test "a plugin can use regions while it is loaded, as another thread starts the library, and be closed" {
    cc -o loader "$PROJECT/qa/library/plugin/loader.c"
    cc -shared -fPIC -o plugin.so "$PROJECT/qa/library/plugin/plugin.c" -I "$PROJECT/src/lib" \
        -L "$PROJECT/build" -lhwperf -pthread
    # This spelling needs libpfm, and so the dynamic linker.
    LD_LIBRARY_PATH=$PROJECT/build HWPERF_EVENTS=perf::PAGE-FAULTS timeout 30 ./loader ./plugin.so
    says 'constructor 1 1,thread 1 1' '[.regions[] | "\(.name) \(.calls) \(.counted[] | round)"] | sort | join(",")'
}

@test "the process ends with the host's last thread" {
    timeout -s KILL 30 "$SUBJECT" first-thread-exits
    says 1 'region("work").calls'
}

@test "a report that cannot be written neither signals nor blocks the host" {
    (ulimit -f 0 && "$SUBJECT" named work)
    mkfifo unread
    HWPERF_REPORT=unread timeout 30 "$SUBJECT" named work
    HWPERF_REPORT=/dev/stdout "$SUBJECT" many 10000 | head -c 1
    [[ ${PIPESTATUS[0]} == 0 ]]
}

@test "a call from a signal handler that interrupts the library is refused" {
    HWPERF_EVENTS=none "$SANITIZED_SUBJECT" interrupted
    says 0 '[.regions[].mismatches] | add'
}

@test "samples go to the innermost region, by symbol, library and offset" {
    HWPERF_SAMPLE='page-faults@10 minor-faults@100' "$SUBJECT" hot-spots
    pick='.samples |= map(select(.event == "page-faults"))'
    within 2 300 "$(query "$pick"' | samples("outer"; "left")')"
    within 2 100 "$(query "$pick"' | samples("inner"; "right")')"
    within 2 2000 "$(query "$pick"' | [.samples[] | select(.region == "inner" and (.library | test("libc"))).weight] | add')"
    within 5 330 "$(query 'samples("outer"; "left")')"
    says '0 0' '"\(samples("inner"; "left")) \(samples("outer"; "right"))"'
    offset=$(query '[.samples[] | select(.symbol == "left").offset][0]')
    objdump -F --disassemble=left "$SUBJECT" | grep "<left> (File Offset: $(printf %#x "$offset"))"
    hwperf report report | grep -A 1 'of page-faults, period 10, in outer' | grep -E '% +[0-9]+  left  \(subject\+0x'
}

@test "hot offsets have their source lines, also from a separate debug file" {
    cp "$SUBJECT" program
    LD_LIBRARY_PATH=$PROJECT/build HWPERF_SAMPLE=page-faults@10 ./program hot-spots
    line=$(grep -nF '*page = 1;' "$PROJECT/qa/library/sampling.c" | cut -d : -f 1)
    hwperf report report | grep -E "left  \(program\+0x[0-9a-f]+\)  .*qa/library/sampling.c:$line$"
    objcopy --only-keep-debug program program.debug
    objcopy --strip-debug --add-gnu-debuglink=program.debug program
    says "*sampling.c:$line" '.samples[] | select(.symbol == "left").source'
    rm program.debug
    says null '.samples[] | select(.symbol == "left").source'
}

@test "a fixed period locks onto a loop, and a jittered one does not" {
    share='100 * samples("loop"; "left") / (samples("loop"; "left") + samples("loop"; "right"))'
    HWPERF_SAMPLE=page-faults@100 "$SUBJECT" alternate
    says true "$share | . < 10 or . > 90"
    HWPERF_SAMPLE=page-faults@100 HWPERF_JITTER=1 "$SUBJECT" alternate
    within 10 50 "$(query "$share")"
    within 3 40000 "$(query '[.samples[].weight] | add')"
}

@test "code that was unloaded or rebuilt gets no other code's name" {
    cc -shared -fPIC -o plugin0.so -x c - <<<'void poke(volatile char *page) { *page = 1; }'
    cc -shared -fPIC -o plugin1.so -x c - <<<'void other(volatile char *page) { *page = 2; }'
    HWPERF_SOCKET=none HWPERF_SAMPLE=page-faults@10 "$SUBJECT" plugins "$PWD"
    says 0 'samples("plugins"; "other")'
    within 20 55 "$(query '[.samples[].samples] | add')"

    cp "$SUBJECT" program
    LD_LIBRARY_PATH=$PROJECT/build HWPERF_SAMPLE=page-faults@10 ./program hot-spots
    cp "$SANITIZED_SUBJECT" program
    says null '[.samples[] | select(.library | endswith("/program")).symbol] | unique[]'
    says 'no symbols for */program*' '.warnings[]'
}

@test "a sampled region can be in a callback of dl_iterate_phdr" {
    HWPERF_SAMPLE=page-faults@1 timeout -s KILL 60 "$SUBJECT" walks-modules
    within 2 "$(query 'region("module").calls * 3000')" "$(query 'samples("module"; "touch_pages")')"
}

@test "hwperf_notify calls back every N events with the address and the companion" {
    "$SUBJECT" notify
    "$SUBJECT" notify-late
}

@test "hwperf_notify_stop tells of the overflows that were missed while the signal was blocked" {
    "$SUBJECT" notify-never-unblocked
}

@test "ThreadSanitizer and AddressSanitizer are silent with everything going on at once" {
    pcp_up
    export HWPERF_SAMPLE='page-faults@3 cpu-clock@100000' HWPERF_JITTER=1 HWPERF_KEEP_CALLS=1 HWPERF_WARMUP=10
    # Older ThreadSanitizers cannot start with as much address randomisation as newer kernels have.
    setarch -R "$PROJECT/build/threaded/library/subject" race during
    says 3590 'region("outer").calls'
    "$SANITIZED_SUBJECT" race during
    eventually 10 value_is hwperf.region.calls root/subject/outer 7180
}

@test "installed, it exports only its own names, needs no PCP, and builds and runs the examples" {
    make -s -C "$PROJECT" install DESTDIR="$PWD/root" prefix=/opt/x libdir=/opt/x/lib64
    export LD_LIBRARY_PATH=$PWD/root/opt/x/lib64
    run -1 grep -vE ' (hwperf_[a-z_]+@@)?HWPERF_1$' <(nm -D --defined-only "$LD_LIBRARY_PATH/libhwperf.so.1")
    run -1 grep -E 'pcp|hwloc|libdw|libelf|undefined' <(ldd -r "$LD_LIBRARY_PATH/libhwperf.so.1" | sed 's/=>.*//')
    read -ra flags < <(PKG_CONFIG_SYSROOT_DIR=$PWD/root PKG_CONFIG_PATH=$LD_LIBRARY_PATH/pkgconfig \
        pkg-config --cflags --libs hwperf)
    for example in nested sampling notify; do
        cc -O1 -o "$example" "$PROJECT/examples/$example.c" "${flags[@]}"
    done
    c++ -o scope "$PROJECT/examples/scope.cpp" "${flags[@]}"
    readelf -d nested | grep -F '[libhwperf.so.1]'

    ./nested
    faults_are event 9000 2000
    ./sampling
    says true 'samples("tracking"; "propagate") > samples("tracking"; "refit")'
    [[ $(./notify | grep -c '^overflow at 0x') == 10 ]]
    [[ $(./scope) == '10 calls in '* ]]
}
