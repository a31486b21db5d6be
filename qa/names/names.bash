# shellcheck shell=bash
# Asks hwperf and perf how they encode names on a processor that this machine does not have.
# Both see a made-up sysfs; hwperf gets its CPUID from qemu-user, and perf from PERF_CPUID.
NAMES=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
UNUSED_TYPE=1000 # from here on no driver answers, so perf counts nothing

add_pmu() {
    local directory=$MACHINE/sys/devices/$1 term
    mkdir -p "$directory/format"
    ln -s "../../../devices/$1" "$MACHINE/sys/bus/event_source/devices"
    echo "$3" >"$directory/type"
    [[ $1 == cpu ]] || echo 0 >"$directory/cpumask"
    while read -r term; do
        echo "${term#*=}" >"$directory/format/${term%=*}"
    done < <(sed -n "s/^$2 //p" "$NAMES/formats" | tr ' ' '\n')
}

# become PROCESSOR DIRECTORY: makes that machine there, for the functions below.
become() {
    local vendor family model stepping pmus pmu type=$UNUSED_TYPE
    read -r _ vendor family model stepping pmus < <(grep -h "^$1 " "$NAMES"/{processors,servers}) || return
    MACHINE=$2/$1
    QEMU_CPU=max,vendor=$vendor,family=$family,model=$model,stepping=$stepping
    printf -v PERF_CPUID '%s-%d-%X-%X' "$vendor" "$family" "$model" "$stepping"
    mkdir -p "$MACHINE/sys/bus/event_source/devices"
    for pmu in $pmus; do
        add_pmu "${pmu%:*}" "${pmu#*:}" $((type++))
    done
    install -D -m 644 /dev/stdin "$MACHINE/sys/devices/software/type" <<<1
    install -D -m 644 /dev/stdin "$MACHINE/sys/devices/tracepoint/type" <<<2
    printf 'vendor_id\t: %s\ncpu family\t: %s\nmodel\t\t: %s\n' "$vendor" "$family" "$model" >"$MACHINE/cpuinfo"
}

# Runs qa/tools/encode there.
encode() {
    echo 4 >"$MACHINE/sys/devices/cpu/type" # PERF_TYPE_RAW
    qemu-x86_64 -cpu "$QEMU_CPU" -L "$MACHINE" "$NAMES/../../build/tools/encode" "$@"
}

perf_there() {
    echo "$UNUSED_TYPE" >"$MACHINE/sys/devices/cpu/type"
    SYSFS_PATH=$MACHINE/sys PERF_CPUID=$PERF_CPUID perf "$@"
}

# Prints "NAME CONFIG CONFIG1 CONFIG2" for those of its arguments that perf can encode.
perf_encode() {
    local output
    if output=$(IFS=, && perf_there stat -vv -C 0 -e "$*" true 2>&1); then
        awk '/^perf_event_attr:/ { config = config1 = config2 = "0x0" }
            $1 == "config" { config = $NF }
            / config1 }/ { config1 = $NF }
            / config2 }/ { config2 = $NF }
            / event is not supported/ { print $1, config, config1, config2 }' <<<"$output"
    elif (($# > 1)); then
        perf_encode "${@:1:$#/2}"
        perf_encode "${@:$#/2+1}"
    fi
}

# Prints "PERF_NAME LIBPFM_NAME" for each of perf's names whose event libpfm has too.
shared_names() {
    encode --list | sed 's/.*:://; s/:.*//' >"$MACHINE/events"
    perf_there list --raw-dump pmu | tr ' ' '\n' | sort -u | awk -v processor="${MACHINE##*/}" '
        FILENAME ~ /events$/ { known[tolower($0)]; next }
        FILENAME ~ /synonyms$/ { if (processor ~ "^(" $1 ")$") synonym[$2] = $3; next }
        {
            event = masks = $0
            sub(/\..*/, "", event)
            masks = substr(masks, length(event) + 1)
            prefix = match(event, /^unc_[^_]*_/) ? substr(event, 1, RLENGTH) : ""
            if (event in synonym) event = synonym[event]
            else if (prefix in synonym) event = synonym[prefix] substr(event, length(prefix) + 1)
            if (event in known) print $0, event masks
        }' "$MACHINE/events" "$NAMES/synonyms" -
}

# Prints "NAME CONFIG CONFIG1 CONFIG2 PERF_CONFIG PERF_CONFIG1 PERF_CONFIG2" for each of perf's
# names that both encode, and leaves hwperf's refusals in $MACHINE/refused.
both_encodings() {
    local accepted
    shared_names >"$MACHINE/names"
    cut -d ' ' -f 2 "$MACHINE/names" | encode | paste -d ' ' "$MACHINE/names" - >"$MACHINE/ours"
    awk '$4 == "-"' "$MACHINE/ours" >"$MACHINE/refused"
    mapfile -t accepted < <(awk '$4 != "-" { print $1 }' "$MACHINE/ours")
    perf_encode "${accepted[@]}" | awk 'FILENAME != "-" { ours[$1] = $5 " " $6 " " $7; next }
        { print $1, ours[$1], $2, $3, $4 }' "$MACHINE/ours" -
}

# Of the lines from both_encodings, prints those that differ in a way that `differences` lacks.
unexplained() {
    awk -v processor="${MACHINE##*/}" '
        FILENAME != "-" { if (/^[^#]/ && processor ~ "^(" $1 ")$") allowed["^(" $2 ")$"] = $3; next }
        $2 == $5 && $3 == $6 && $4 == $7 { next }
        {
            for (name in allowed)
                if ($1 ~ name && $4 == $7 && (allowed[name] == "filter" ? $2 == $5 : $2 == allowed[name] && $3 == $6))
                    next
            print processor ":", $1, "is", $2, $3, $4, "and perf has", $5, $6, $7
        }' "$NAMES/differences" -
}
