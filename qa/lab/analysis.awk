# What the lines "# let" and "# expect" may use. Reads the output of `perf stat -j`, and of `rates`.
# perf's window is longer than the load that ran in it, so its values are brought to a second of work.

function field(name,    text) {
    if (!match($0, "\"" name "\" : \"?[^\"}]*"))
        return ""
    text = substr($0, RSTART + length(name) + 5, RLENGTH - length(name) - 5)
    sub(/^"/, "", text)
    return tolower(text)
}

FILENAME ~ /json$/ {
    if (field("counter-value") ~ /^[0-9]/) {
        events[field("event")] = field("counter-value") + 0
        if (field("pcnt-running") + 0 < 100)
            complain("perf had to scale " field("event"))
    }
    if (field("event") == "duration_time")
        seconds = events["duration_time"] / 1e9
    if (words = split(field("metric-unit"), unit, " "))
        metrics[unit[words]] = field("metric-value") + 0
    next
}

$3 != "-" {
    split($1, part, ".")
    figure = part[2] "." part[4]
    if (part[3] == "all")
        figures[figure] = $3
    sums[part[3], figure] += $3
    rates[$2, figure] = $3
}

function complain(text) {
    print text
    wrong = 1
}

function differ(found, expected, percent) {
    return (found - expected) ^ 2 > (expected * percent / 100) ^ 2
}

# Nothing here is rightly 0, and 0 would agree with too much.
function known(table, name, whose) {
    if (name in table && table[name] > 0)
        return table[name]
    complain(whose " has no " name)
    return 1
}

function work() { return known(events, "work/event=1/", "perf") / 1e9 }

# An event for each second; and one that counts as the time-stamp counter does, in nanoseconds.
function event(name) { return known(events, tolower(name), "perf") / work() }
function residency(name) { return event(name) / tsc_rate * 1e9 }

# A metric of perf's, by what its formula gives.
function ratio(name) { return known(metrics, tolower(name), "perf") }
function percent(name) { return ratio(name) / 100 }
function count(name) { return ratio(name) / work() }
function per_second(name) { return count(name) * seconds }
function duration(name) { return ratio(name) * work() / seconds }

function ours(name) {
    subject = subject ? subject : name
    return known(figures, name, "hwperf")
}

function expect(found, expected) {
    if (differ(found, expected, 1) && !(only_shares && subject == "topdown.slots"))
        complain(subject " gives " found ", and perf " expected)
    proved[subject]
    subject = ""
}

# The rates of one window differ only by their rounding, to whole numbers.
function adds_up(figure, sum, parts) {
    if (figure in figures && (sum - figures[figure]) ^ 2 > 10 ^ 2)
        complain(figure " is " figures[figure] ", but its " parts " add up to " sum)
}

function conclude(    figure, counted) {
    for (figure in figures) {
        counted++
        if (!(figure in proved))
            complain("nothing says what " figure " should be")
        if (only_shares)
            continue
        adds_up(figure, sums["perpackage", figure], "packages")
        adds_up(figure, sums["pernode", figure], "nodes")
        if (("percpu", figure) in sums)
            adds_up(figure, sums["percpu", figure], "CPUs")
        # Everything but time goes faster in the lab's second package.
        if (figure !~ /time|throttled|wait/ && rates["package1", figure] < 1.2 * rates["package0", figure])
            complain(figure " is in the wrong package")
    }
    adds_up("topdown.slots", sums["all", "topdown.retiring"] + sums["all", "topdown.bad_speculation"] \
        + sums["all", "topdown.frontend"] + sums["all", "topdown.backend"], "shares")
    exit wrong || !counted
}
