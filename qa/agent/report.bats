#!/usr/bin/env bats
# hwperf report, on a report in each format. Every later release must pass these.
load common
load ../library/library

SAMPLE=$PROJECT/qa/library/version1.hwperf

names() {
    query '[.regions[].name[0:2]] | join(" ")' "$SAMPLE" "$@"
}

@test "the table has the machine, the notes, IPC and the hot spots" {
    run -0 hwperf report "$SAMPLE"
    [[ $output == 'reco, process 4242 on node7: 2 threads, 5.000 seconds'$'\n''Some CPU, Linux 6.1.0'* ]]
    [[ $output == *'cycles: user level only'*'no counter was free'*'cs: needs the kernel'*'3 samples were lost'* ]]
    grep -E '^ +10 +4.000000 +1.000000 +8000 +2000 +10000 +1000 +1.25 +0.50  event$' <<<"$output"
    grep -A 2 '^4 samples of cycles, period 1000, in tracking' <<<"$output" | tr -s ' \n' ' ' |
        grep -F '75.0% 3 [unknown] (linux-vdso.so.1+0x1000) 25.0% 1 [unknown] ([kernel])'
    [[ $output == *'=a,"b"%1B[2J%FF'* && $output != *$'\e'* ]]
}

@test "regions are sorted by exclusive time, or as asked" {
    [[ $(names) == 'tr ev =a' ]]
    [[ $(names --inclusive) == 'ev tr =a' ]]
    [[ $(names --sort calls) == '=a tr ev' ]]
    [[ $(names --sort name) == '=a ev tr' ]]
    [[ $(names --sort cycles --inclusive) == 'ev tr =a' ]]
    run -1 hwperf report --sort size "$SAMPLE"
    [[ $output == *"cannot sort by 'size'"* ]]
}

@test "CSV leaves unknown values empty, and names stay text in a spreadsheet" {
    run -0 hwperf report --csv "$SAMPLE"
    [[ ${lines[0]} == region,calls,mismatches,time_inclusive,time_exclusive,cycles_inclusive,*,ipc_exclusive ]]
    [[ ${lines[2]} == event,10,0,4000000000,1000000000,8000,2000,0.500000,10000,1000,0.500000,,,,1.250000,0.500000 ]]
    [[ ${lines[3]} == \"\'=a,\"\"b\"\"%1B\[2J%FF\",30,0,5,5,,,0.000000,* ]]
    hwperf report --csv --samples "$SAMPLE" | grep -x 'tracking,cycles,,linux-vdso.so.1,4096,3,3000'
    hwperf report --csv --calls "$SAMPLE" | grep '^tracking,4242,4243,700,100,100,10,10,'
}

@test "reports add up, and a sum that lacks one of them has no value" {
    gzip <"$SAMPLE" >second.gz
    says '40 12000 1.5' 'region("tracking") | "\(.calls) \(.exclusive.cycles) \(.exclusive.ipc)"' "$SAMPLE" second.gz
    says '6 6' '"\(.sampled[0].lost) \(.samples[] | select(.offset == 4096).samples)"' <(cat "$SAMPLE" "$SAMPLE")
    "$SUBJECT" named tracking
    says '21 null 8000' '"\(region("tracking") | .calls) \(region("tracking").inclusive.cycles) \(region("event").inclusive.cycles)"' \
        "$SAMPLE" report
}

@test "lines and fields that a later release adds are passed over" {
    sed -e '2i novelty 1 2' -e '/^region/s/$/ 77/' "$SAMPLE" >report
    [[ $(hwperf report report) == "$(hwperf report "$SAMPLE")" ]]
}

@test "a report opens with CRLF, blank lines, a byte-order mark or no last newline, and on standard input" {
    expected=$(hwperf report "$SAMPLE")
    [[ $(sed 's/$/\r/' "$SAMPLE" | hwperf report -) == "$expected" ]]
    [[ $(sed G "$SAMPLE" | hwperf report -) == "$expected" ]]
    [[ $(sed '1s/^/\xef\xbb\xbf/' "$SAMPLE" | hwperf report -) == "$expected" ]]
    [[ $(head -c -1 "$SAMPLE" | hwperf report -) == "$expected" ]]
    [[ $(gzip <"$SAMPLE" | hwperf report -) == "$expected" ]]
    run -1 hwperf report - <<<''
    [[ $output == *'is empty'* ]]
}

@test "a faulty file is refused, with the cause" {
    refused() {
        run -1 hwperf report "$1"
        [[ $output == *"$2"* ]]
    }
    refused absent 'absent: No such file'
    refused . 'has no files named *.hwperf'
    refused /dev/null 'is empty'
    refused /dev/zero 'is empty'
    refused <(echo text) 'not a report'
    refused <(sed '1s/1/3/' "$SAMPLE") 'newer than this hwperf'
    refused <(head -n -1 "$SAMPLE") 'cut short'
    refused <(sed 's/^sample 2/sample 9/' "$SAMPLE") ':22: a field is missing or malformed'
    refused <(sed 's/event 10/event 99999999999999999999/' "$SAMPLE") ':18: a field'
    gzip <"$SAMPLE" | head -c -4 >short.gz
    refused short.gz 'unexpected end of file'
    run -2 hwperf report
}

# It is of `subject stays-open`, sampled at every tenth fault, and killed after two seconds.
@test "a report in the second format opens whole, and a damaged one is refused" {
    zcat "$PROJECT/qa/library/version2.hwperf.gz" >report
    says 'subject node7 sample 1' '.processes[] | "\(.program) \(.host) \(.run) \(.unfinished)"'
    says '3 3000 1 2' 'region("step") | "\(.calls) \(.inclusive["page-faults"]) \(.open_calls) \(.open_time / 1e9 | round)"'
    says '1000 1000 1000' '[.calls[].inclusive["page-faults"]] | join(" ")' --calls report
    says 'job null,step 1' '[.tree[] | "\(.region) \(.parent)"] | join(",")' --tree report
    says 300 '[.samples[] | select(.library == "/opt/library/subject").samples] | add'
    run -1 hwperf report <(head -c 1000 report)
    [[ $output == *'cut short'* ]]
    run -1 hwperf report <(head -c 16 report && head -c 1000 /dev/zero)
    [[ $output == *damaged* ]]
}
