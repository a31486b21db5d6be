# shellcheck shell=bash
# A program on a terminal that tmux emulates. It needs qa/lib/pcp.bash.

terminal() {
    LANG=C.UTF-8 tmux -u -S "$PRIVATE/tmux" -f /dev/null "$@" 3>&-
}

# terminal_open COMMAND...: on 80x24, in place of any earlier one. Its status goes to $PRIVATE/status.
terminal_open() {
    terminal_close
    rm -f "$PRIVATE/status"
    # shellcheck disable=SC2016 # for the inner shell
    terminal new-session -d -x 80 -y 24 sh -c '"$@" 2>"$0.errors"; echo $? >"$0"' "$PRIVATE/status" "$@"
}

terminal_close() {
    local server
    server=$(terminal display -p '#{pid}' 2>/dev/null) || return 0
    terminal kill-server
    eventually 30 test ! -e "/proc/$server/fd/0"
}

# The process that terminal_open was asked for.
terminal_program() {
    pgrep -P "$(terminal display -p '#{pane_pid}')"
}

press() {
    terminal send-keys "$@"
}

# shellcheck disable=SC2120
screen() {
    terminal capture-pane -p "$@"
}

# screen_has PATTERN...: whether each matches a line of the screen; one that begins with ! must not.
screen_has() {
    local pattern
    SCREEN=$(screen)
    echo "$SCREEN"
    for pattern; do
        if [[ $pattern == '!'* ]]; then
            ! grep -E -- "${pattern#!}" <<<"$SCREEN" || return
        else
            grep -qE -- "$pattern" <<<"$SCREEN" || { echo "no line matches $pattern" && return 1; }
        fi
    done
}

# screen_reads PERCENT [PATTERN NUMBER]...: the last group in each pattern is within that of its number.
screen_reads() {
    local percent=$1 pattern
    shift
    screen_has
    while (($#)); do
        pattern=$'(^|\n)'${1//.\*/$'[^\n]*'}
        [[ $SCREEN =~ $pattern ]] || { echo "no line matches $1" && return 1; }
        within "$percent" "$2" "${BASH_REMATCH[-1]}" || return
        shift 2
    done
}

# Ends the program with its key, and fails unless it ended well and said nothing.
terminal_quit() {
    press q
    eventually 30 test -s "$PRIVATE/status"
    cat "$PRIVATE/status.errors"
    [[ $(<"$PRIVATE/status") == 0 && ! -s $PRIVATE/status.errors ]]
}
