# shellcheck shell=bash
# hwperf's files for PCP's clients, in the private directory of qa/lib/pcp.bash.

# After pcp_prepare: installs pcp/ there, where the clients look by default.
clients_prepare() {
    MAKEFLAGS='' make -s -C "$PROJECT" install-pcp-files PCP_SYSCONF_DIR="$PCP_SYSCONF_DIR" \
        PCP_VAR_DIR="$PCP_VAR_DIR"
    ln -s "$SYSTEM_VAR/config/pmieconf/global" "$PCP_VAR_DIR/config/pmieconf/"
    unset PCP_DERIVED_CONFIG
}

# After pmcd has started: adds PCP's own agents for the kernel and its processes.
add_stock_agents() {
    printf '%s\n' "linux 60 pipe binary $PMDAS/linux/pmdalinux -d 60" \
        "proc 3 pipe binary $PMDAS/proc/pmdaproc -d 3" >>"$PRIVATE/pmcd.conf"
    "$BINADM/pmnsmerge" -f "$PRIVATE/root" "$SYSTEM_VAR"/pmns/root_{linux,proc} "$PRIVATE/root.new"
    mv "$PRIVATE/root.new" "$PRIVATE/root"
    kill -HUP "$PMCD_PID"
    eventually 30 pminfo -v hinv.ncpu proc.nprocs
}

# logger_config FILE [GROUP...]: what the stock pmlogger would record, with those groups switched on.
logger_config() {
    local group
    pmlogconf -c -q "$1"
    for group in "${@:2}"; do
        sed -i "s,^#+ hwperf/$group:n:,#+ hwperf/$group:y:," "$1"
    done
    pmlogconf -r -c -q "$1"
} </dev/null >/dev/null

# alerts ARCHIVE [RULE VARIABLE VALUE]: the distinct messages of the rules over a whole archive,
# each second, with one variable changed.
alerts() {
    local rules=$PRIVATE/rules.pmie
    rm -f "$rules"
    pmieconf -f "$rules" modify global delta '1 sec' &&
        { (($# == 1)) || pmieconf -f "$rules" modify "hwperf.$2" "$3" "$4"; } || return
    # On an archive, pmie prints each action in place of doing it.
    pmie -z -a "$1" -c "$rules" 2>"$PRIVATE/log/pmie.log" | sed -n 's/^syslog .*[0-9]\{4\}: //p' | sort -u
}

# pmie's log from the last of those, but for its remark on an archive that has no cgroups.
rule_complaints() {
    grep -v 'derived.workload.dram_estimate .* instance domain not available' "$PRIVATE/log/pmie.log"
}

# replayed ARCHIVE METRIC [INSTANCE]: its rate, or its value, over two seconds near the archive's end.
replayed() {
    pmval -a "$1" -S -2.6 -t 2 -s 2 -f 3 -w 20 ${3:+-i "$3"} "hwperf.$2" |
        awk '/^[0-9][0-9]:/ && ++samples <= 2 && $2 ~ /^[0-9]/ { found = $2 } END { print found }'
}

# cell ROW LABEL: from pmrep's table on standard input, the last value in that row and column.
# Values end where their labels do, in the latest header. ROW is the second word of its lines, or a
# pattern for it.
cell() {
    awk -v row="^($1)$" -v label=" $2" '
        /^ / { end = index($0, label) ? index($0, label) + length(label) - 1 : 0; next }
        end && $2 ~ row { count = split(substr($0, 1, end), words); found = words[count] }
        END { print found }'
}

# In the lab, where the guest's own pmcd is meant.
agent_is_gone() {
    ! pminfo hwperf && ! pgrep hwperf && pminfo -v kernel.all.load
}
