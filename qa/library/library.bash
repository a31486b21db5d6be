# shellcheck shell=bash
# For tests that run qa/library's application. Load it after common.
SUBJECT=$PROJECT/build/library/subject
# A sanitizer's shadow memory faults too, so this one is for tests that do not count faults.
SANITIZED_SUBJECT=$PROJECT/build/sanitized/library/subject
PATH=$PROJECT/build/sanitized:$PATH
export SUBJECT SANITIZED_SUBJECT

setup() {
    pcp_prepare
    unset "${!HWPERF_@}" "${!SLURM_@}"
    install -d -m 777 "$PRIVATE/work"
    cd "$PRIVATE/work" || return
    export HWPERF_EVENTS=page-faults HWPERF_REPORT=report HWPERF_SOCKET=$PCP_RUN_DIR/hwperf.socket
}

# as_user UID COMMAND...: `subject` there is a copy that any user can reach.
as_user() {
    install -D -t "$PRIVATE/copy/library" "$SUBJECT"
    install -t "$PRIVATE/copy" "$PROJECT/build/libhwperf.so.1"
    PATH=$PRIVATE/copy/library:$PATH setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"
}

# query FILTER [ARGUMENT...]: jq's answer about the report, where region(NAME) picks one and
# samples(REGION; SYMBOL) counts.
query() {
    local arguments=("${@:2}")
    ((${#arguments[@]})) || arguments=(report)
    # shellcheck disable=SC2016 # jq's variables
    hwperf report --json "${arguments[@]}" | jq -rc '
        def region($name): .regions[] | select(.name == $name);
        def samples($in; $at): [.samples[] | select(.region == $in and .symbol == $at).samples] | add // 0;
        '"$1"
}

# says EXPECTED FILTER [ARGUMENT...]: whether the answer matches that glob; says so if not.
says() {
    local found
    found=$(query "${@:2}")
    # shellcheck disable=SC2053 # a pattern is meant
    [[ $found == $1 ]] || { echo "$2 is '$found', not '$1'" && false; }
}

# faults_are REGION INCLUSIVE EXCLUSIVE [FILE...], within 1%.
faults_are() {
    within 1 "$2" "$(query "region(\"$1\").inclusive[\"page-faults\"]" "${@:4}")" &&
        within 1 "$3" "$(query "region(\"$1\").exclusive[\"page-faults\"]" "${@:4}")"
}

# Starts the application, as $SUBJECT_PID, and waits until it is ready.
start_subject() {
    rm -f ready
    "$SUBJECT" "$@" >ready 3>&- &
    SUBJECT_PID=$!
    STARTED+=("$SUBJECT_PID")
    eventually 30 grep -q ready ready
}
