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
    rm report
    HWPERF_SOCKET=none "$SANITIZED_SUBJECT" writes-over-own child
    says '2 1' '"\(region("before").calls) \(region("after").calls)"' report.*T*
    says 1 'region("child").calls'
}

@test "counts that follow hwperf_write_report to the own file survive a signal" {
    start_subject writes-over-own and-waits
    kill -TERM "$SUBJECT_PID"
    wait "$SUBJECT_PID" || (($? == 143))
    says '2 1 1' '"\(region("before").calls) \(region("after").calls) \(.processes[0].unfinished)"'
}

@test "hwperf_write_report moves a journal aside, locked or not, and overwrites a finished report" {
    start_subject stays-open
    cp report unlocked
    for name in report unlocked; do
        for _ in 1 2; do HWPERF_REPORT='' "$SUBJECT" writes-to $name; done
        says writer '.regions[].name' $name
        says '1 3' '"\(.processes | length) \(region("step").calls)"' $name.*
    done
    kill -USR1 "$SUBJECT_PID" && wait "$SUBJECT_PID"
    says 4 'region("step").calls' report.*
}

@test "a mapped report is read-only until exit" {
    umask 002
    start_subject stays-open
    grep -F "$PWD/report" "/proc/$SUBJECT_PID/maps"
    [[ $(stat -c %a report) == 444 ]]
    kill -USR1 "$SUBJECT_PID" && wait "$SUBJECT_PID"
    [[ $(stat -c %a report) == 664 ]]
}

@test "a report that is not mapped can be truncated, and outlives a kill" {
    whole() { says '3 3' '"\(region("step").calls) \(.calls | length)"' --calls report; }
    HWPERF_MAP=0 HWPERF_SOCKET=none HWPERF_KEEP_CALLS=1 start_subject stays-open
    eventually 30 whole
    : >report
    eventually 30 whole
    kill -KILL "$SUBJECT_PID"
    wait "$SUBJECT_PID" || (($? == 137))
    faults_are step 3000 3000
    says '*did not map its file*' '.warnings'
}

@test "a report that is not mapped has the last calls before _exit and exec" {
    HWPERF_MAP=0 "$SUBJECT" many-then-_exit
    eventually 30 says 3000 '[.regions[] | select(.calls == 1)] | length'
    HWPERF_MAP=0 "$SUBJECT" execs
    eventually 30 faults_are work 1000 1000
}

@test "the keeper is no child of the program, outlasts SIGTERM, and leaves a finished report alone" {
    : >report && ln report link # so the text is written over the journal
    HWPERF_MAP=0 start_subject stays-open
    [[ -z $(cat /proc/"$SUBJECT_PID"/task/*/children) ]]
    keeper=$(for pid in $(pgrep -f 'cat.* libhwperf$'); do [[ ! /proc/$pid/fd/1 -ef report ]] || echo "$pid"; done)
    kill -TERM "$keeper"
    sleep 0.2
    [[ /proc/$keeper/fd/1 -ef report ]]
    kill -USR1 "$SUBJECT_PID" && wait "$SUBJECT_PID"
    eventually 30 test ! -e "/proc/$keeper/fd/1"
    says '4 0' '"\(region("step").calls) \(.processes[0].unfinished)"' link
}

@test "a file system that is not known to be safe is not mapped" {
    mkdir other
    script="mount -t ramfs none other && exec $SUBJECT stays-open"
    HWPERF_REPORT=other/report SUBJECT=unshare start_subject --mount sh -c "$script"
    run -1 grep other/report "/proc/$SUBJECT_PID/maps"
    eventually 30 says 3 'region("step").calls' "/proc/$SUBJECT_PID/cwd/other/report"
}

@test "a process counts into no file that was there before, nor through another user's link" {
    install -m 666 -o 1234 /dev/null theirs
    ln -s target link && chown -h 1234 link
    for name in theirs link; do
        HWPERF_REPORT=$name "$SUBJECT" execs
        faults_are work 1000 1000 $name.[0-9]*
    done
    [[ ! -s theirs && ! -e target ]]
    exec 7>report
    "$SUBJECT" execs
    [[ ! -s /dev/fd/7 ]]
    exec 7>&-
    faults_are work 1000 1000
}

@test "a privileged host's report is private whatever the umask" {
    cc -o host -x c - -I "$PROJECT/src/lib" -L "$PROJECT/build" -lhwperf -Wl,-rpath,"$PROJECT/build" <<<'
        #include <hwperf.h>
        int main(void) { return hwperf_init(&(struct hwperf_options){ .events = "none", .report = "own" }) ||
                                hwperf_write_report("written"); }'
    (umask 0 && setpriv --ruid 1234 ./host)
    [[ $(stat -c %a own written) == $'600\n600' ]]
}

@test "a directory's unflushed and damaged files are named, and add nothing" {
    HWPERF_REPORT=all/ "$SUBJECT" named work
    head -n -1 all/subject* >all/cut.hwperf
    head -c 16384 /dev/zero >all/zeroes.hwperf
    says '1 1' '"\(.processes | length) \(region("work").calls)"' all
    says '*left out: all/cut.hwperf*zeroes.hwperf is empty*' '.warnings | sort' all
    hwperf report --csv all 2>&1 >/dev/null | grep cut.hwperf
    rm all/subject*
    run -1 hwperf report all
}

@test "programs that one rank starts in turn are told apart, but not their forks" {
    export SLURM_JOB_ID=1 SLURM_STEP_ID=0
    for rank in 0 1; do SLURM_PROCID=$rank "$SUBJECT" forks; done
    says '6 0' '"\(.processes | length) \(.warnings | length)"' report*
    for rank in 0 1; do SLURM_PROCID=$rank "$SUBJECT" named later; done
    says 'a rank started several programs*' '.warnings[]' report*
    says 'later 2 0' '"\(.regions[] | "\(.name) \(.calls)") \(.warnings | length)"' --run last report*
}

@test "a disk that is full at the start is named then" {
    mkdir full
    HWPERF_REPORT=full/report run -0 unshare --mount sh -c \
        "mount -t tmpfs -o size=4k none full && head -c 4096 /dev/zero >full/other && $SUBJECT execs"
    [[ $output == "libhwperf: cannot write $PWD/full/report: No space left on device; it is tried again at exit" ]]
}

@test "a copied report that has run out of room still says so after a kill" {
    mkdir small
    script="mount -t tmpfs -o size=128k none small && exec $SUBJECT many-then-waits"
    HWPERF_MAP=0 HWPERF_REPORT=small/report SUBJECT=unshare start_subject --mount sh -c "$script"
    exec 7<"/proc/$SUBJECT_PID/cwd/small/report" 8<"/proc/$SUBJECT_PID/ns/mnt"
    eventually 30 says '*could not go on writing*' .warnings /dev/fd/7
    kill -KILL "$SUBJECT_PID"
    eventually 30 flock -n 7
    says '*could not go on writing*' .warnings /dev/fd/7
    exec 7<&- 8<&-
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
