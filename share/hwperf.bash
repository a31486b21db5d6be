# shellcheck shell=bash
# Bash completion for hwperf. Commands and options come from its own --help.

_hwperf() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local program=${COMP_WORDS[0]} command=${COMP_WORDS[1]} words

    if ((COMP_CWORD == 1)); then
        words="--help --version $("$program" --help | awk '/^  / { print $1 }')"
    elif [[ $command == pause && $previous == -- ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
        return
    elif [[ $current == -* ]]; then
        words=$("$program" "$command" --help 2>/dev/null | grep -o -- '--[a-z][a-z-]*')
    elif [[ $previous == --table ]]; then
        words="workloads cpus functions regions"
    elif [[ $previous == --sort && $command == top ]]; then
        words="name ipc cpu_percent dram_bytes_per_second backend_percent"
    elif [[ $command == profile && $previous == --by ]]; then
        words="function command cgroup"
    elif [[ $previous == --sort ]]; then
        words="time calls name"
    else
        return
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _hwperf hwperf
