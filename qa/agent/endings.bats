#!/usr/bin/env bats
# Whatever a process counted can be read afterwards, and no run costs another its results.
load common
load ../library/library

@test "programs that take turns at one name all keep their reports, and the sum says so" {
    seq 40 | HWPERF_REPORT=r.gz xargs -P4 -n1 "$SUBJECT" named
    reports=(r*.gz)
    [[ ${#reports[@]} == 40 ]]
    gzip -t "${reports[@]}"
    says "$(seq -s ' ' 40)" '[.regions[].name | tonumber] | sort | join(" ")' "${reports[@]}"
    says '40 separate runs are added together*' '.warnings[0]' "${reports[@]}"

    seq 8 | HWPERF_RUN=batch HWPERF_REPORT=batch/ xargs -P4 -n1 "$SUBJECT" named
    says '8 0 batch' '"\(.regions | length) \(.warnings | length) \(.processes[0].run)"' batch
}

@test "each run of a forking program stays whole, and can be chosen" {
    for _ in 1 2 3; do "$SUBJECT" forks; done
    says 9 '.processes | length' report*
    hwperf report report* | grep '3 separate runs'
    hwperf report --csv report* 2>&1 >/dev/null | grep '3 separate runs'
    latest=$(query '.processes[0].run')
    says "3 $latest 0" '"\(.processes | length) \([.processes[].run] | unique | join(" ")) \(.warnings | length)"' \
        --run last report*
    faults_are work 6000 6000 --run "$latest" report*
    run -1 hwperf report --run other report*
    [[ $output == *"no run named 'other'"* ]]
}

@test "a smaller job is not taken for part of the one before, and a missing rank is named" {
    job() {
        for ((rank = 0; rank < $2; rank++)); do
            PMIX_NAMESPACE=$1 OMPI_COMM_WORLD_RANK=$rank OMPI_COMM_WORLD_SIZE=$2 "$SUBJECT" named work
        done
    }
    job first 4
    says '2 of the 4 ranks are not here: 1 2' '.warnings[]' report.rank[03]
    job second 2
    says '2 separate runs*' '.warnings[0]' report*
    says '2 0' '"\(region("work").calls) \(.warnings | length)"' --run last report*
    says 4 'region("work").calls' --run "$(query '.processes[0].run' report.rank3)" report*
}

@test "a job that a signal ends keeps its counts, samples and calls, and the report before it" {
    "$SUBJECT" named earlier
    for signal in TERM KILL; do
        HWPERF_KEEP_CALLS=1 HWPERF_SAMPLE=page-faults@10 start_subject stays-open
        # The library takes no signal from its host; glibc has two of its own, above these.
        (((0x$(awk '/^SigCgt/ { print $2 }' "/proc/$SUBJECT_PID/status") & 0x7fffffff) == 0))
        eventually 30 says true 'region("step").open_time > 2e8'
        kill -$signal "$SUBJECT_PID"
        wait "$SUBJECT_PID" || (($? == 128 + $(kill -l $signal)))
        faults_are step 3000 3000
        within 2 300 "$(query 'samples("step"; "touch_pages")')"
        says '3 1 0 1 3' '[(region("step"), region("job") | .calls, .open_calls), (.calls | length)] | join(" ")' \
            --calls report
        says true 'region("job").open_time >= region("step").open_time + region("step").inclusive.time'
        hwperf report report | grep 'ended without exit'
    done
    says 1 'region("earlier").calls' report.*
}

@test "_exit and exec lose nothing, also with no thread of the library's" {
    HWPERF_SOCKET=none "$SANITIZED_SUBJECT" many-then-_exit
    says '3000 1' '"\([.regions[] | select(.calls == 1)] | length) \(.processes[0].unfinished)"'
    says 6000 '[.regions[].calls] | add' <(cat report report)
    "$SUBJECT" execs
    faults_are work 1000 1000
}

@test "exit in the child of a vfork leaves the parent's regions alone" {
    "$SUBJECT" exits-in-vfork
    faults_are later 1000 1000
    says '1 0' 'region("across") | "\(.calls) \(.mismatches)"'
}

@test "hwperf_write_report can name the file that a process is counting into" {
    "$SANITIZED_SUBJECT" writes-over-own itself
    says '2 1 0' '"\(region("before").calls) \(region("after").calls) \(.processes[0].unfinished)"'
    "$SANITIZED_SUBJECT" writes-over-own child
    says '2 1' '"\(region("before").calls) \(region("after").calls)"'
}

@test "a report is written through a link, and keeps its file's mode" {
    install -m 600 /dev/null private
    HWPERF_REPORT=private "$SUBJECT" named one
    [[ $(stat -c %a private) == 600 ]]
    ln -s target report
    "$SANITIZED_SUBJECT" writes-over-own itself
    [[ -L report && $(head -n 1 target) == 'hwperf-report 1' ]]
    says 1 'region("after").calls' target
}

@test "a report that cannot be written is no secret" {
    HWPERF_REPORT=absent/report run -0 "$SUBJECT" named work
    [[ ${lines[-1]} == "libhwperf: cannot write $PWD/absent/report: No such file or directory" ]]
    HWPERF_REPORT=/dev/full run -0 "$SUBJECT" named work
    [[ $output == 'libhwperf: cannot write /dev/full: No space left on device' ]]
}

@test "a file that cannot grow says what it lacks, and an empty one spoils no sum" {
    (ulimit -f 64 && HWPERF_SOCKET=none "$SUBJECT" many-then-_exit)
    says 'true *could not enlarge its file*' '"\(.regions | length > 100) \(.warnings)"'
    : >empty
    says '*empty is empty*' '.warnings' report empty
}

@test "a name can be a directory or a pattern" {
    mkdir 100%p && cd 100%p
    HWPERF_REPORT=. "$SUBJECT" forks
    reports=(subject."$HOSTNAME".[0-9]*.hwperf)
    [[ ${#reports[@]} == 3 ]]
    faults_are work 6000 6000 .
    HWPERF_RUN=mine PMI_RANK=7 HWPERF_REPORT='%j/%e-%h-%r-%p-%%-%x.gz' "$SUBJECT" named work &
    wait $!
    gzip -t "mine/subject-$HOSTNAME-7-$!-%-%x.gz"
}
