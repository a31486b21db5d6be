#!/usr/bin/env bats
# Sampled code gets its right name, or none.
load common
load ../sampling/sampling

FAST=('event = cpu-clock' 'frequency = 999')

# variant FILE SYMBOL [PROGRAM]: a copy of the workload in which `spin` has another name.
variant() {
    objcopy --redefine-sym "spin=$2" "${3:-$HOT}" "$PRIVATE/$1"
}

# part_from_symbols FILE DEBUG_FILE: a stripped copy of the workload, and its debug file.
part_from_symbols() {
    objcopy --only-keep-debug "$HOT" "$2"
    objcopy --strip-all --add-gnu-debuglink="$2" "$HOT" "$PRIVATE/$1"
}

# Runs a command while the profiler cannot look.
unseen() {
    kill -STOP "$(profiler_pid)"
    "$@"
    kill -CONT "$(profiler_pid)"
}

nothing_is_named() {
    ! shares function | grep -E "$1"
}

@test "libraries, debug files, C++, the vDSO, the kernel and forked children" {
    sampling_up "${FAST[@]}"
    variant cxx _ZN5space4workEil "$HOT-static"
    part_from_symbols parted "$PRIVATE/parted.debug"
    strip -o "$PRIVATE/bare" "$HOT"
    # Its section headers are cut off, and it still runs.
    head -c -1000 "$HOT" >"$PRIVATE/corrupt"
    chmod +x "$PRIVATE/corrupt"
    for program in cxx parted bare corrupt; do
        "$PRIVATE/$program" spin 50
    done
    "$HOT" fork library 100 clock 100 faults 50000
    took function 'cxx:space::work\(int%2C%20long\)' 50
    took function parted:spin 50
    took function 'bare:\[0x[0-9a-f]+\]' 50
    took function 'corrupt:\[unknown\]' 50
    took function 'libc.so.6:random.*' 30
    took function '\[vdso\]:.*time' 10
    took function '\[kernel\]:.*(fault|madvise).*' 1
}

@test "SIGHUP finds a debug file that came later" {
    sampling_up "${FAST[@]}"
    part_from_symbols late "$PRIVATE/late.debug"
    mv "$PRIVATE"/{late.debug,away}
    pcp_spawn "$PRIVATE/late" spin 60000
    took function 'late:\[0x[0-9a-f]+\]' 50
    mv "$PRIVATE"/{away,late.debug}
    kill -HUP "$(agent_pid)"
    took function late:spin 50
}

@test "what permissions keep from other users reaches no client, unless that is allowed" {
    sampling_up 'event = cpu-clock' 'stacks = yes'
    pcp_start_proxy
    install -d -m 700 "$PRIVATE/home" && install -d "$PRIVATE/home/"{open,jail}
    variant mine secret_by_mode && chmod 750 "$PRIVATE/mine"
    variant home/open/theirs secret_by_directory
    variant home/jail/jailed secret_by_root "$HOT-static"
    pcp_spawn "$PRIVATE/mine" spin 60000
    pcp_spawn "$PRIVATE/home/open/theirs" spin 60000
    pcp_spawn chroot "$PRIVATE/home/jail" /jailed spin 60000
    # shellcheck disable=SC2016 # the inner shell's number
    pcp_spawn sh -c 'umask 077 && exec "$0" map secret_by_umask jit 60000 >/tmp/perf-$$.map' "$HOT"
    map=/tmp/perf-$!.map
    for program in mine theirs jailed; do
        took stack "$program,.*\[private\]:\[unknown\]" 20
    done
    took function '\[jit\]:\[private\]' 20
    curl -sf "$PROXY/metrics?names=hwperf.sample.function,hwperf.sample.stack" >"$PRIVATE/served"
    run -1 grep -E 'secret|(mine|theirs|jailed):' "$PRIVATE/served"

    sample "${FAST[@]}" 'private_names = yes'
    for name in mine:secret_by_mode theirs:secret_by_directory jailed:secret_by_root '\[jit\]:secret_by_umask'; do
        took function "$name" 20
    done

    sample "${FAST[@]}"
    names_are_withdrawn() {
        shares function >"$PRIVATE/left" && [[ -s $PRIVATE/left ]] && ! grep -E 'secret|(mine|theirs|jailed):' "$PRIVATE/left"
    }
    eventually 30 names_are_withdrawn
    rm "$map"
}

@test "a private program that cannot be opened is not named either" {
    sampling_up "${FAST[@]}" 'stacks = frame-pointers'
    install -m 711 "$HOT" "$PRIVATE/sealed"
    install -m 700 "$HOT" "$PRIVATE/gone"
    "$PRIVATE/sealed" spin 50
    run_and_remove() { "$PRIVATE/gone" spin 50 && rm "$PRIVATE/gone"; }
    unseen run_and_remove
    for program in sealed gone; do
        took stack "$program,.*\[private\]:\[unknown\]" 50
    done
    nothing_is_named '^(sealed|gone):'
}

@test "root reads no symbols that a program's user could not" {
    sampling_up "${FAST[@]}" 'private_names = yes'
    variant sealed secret
    chmod 711 "$PRIVATE/sealed"
    setpriv --reuid 4000 --regid 4000 --clear-groups "$PRIVATE/sealed" spin 50
    took function 'sealed:\[unknown\]' 50

    # Once the program has started, its directory becomes a link to one below a private one.
    mkdir -p "$PRIVATE"/{own,private/inner} && chmod 700 "$PRIVATE/private"
    part_from_symbols own/moved "$PRIVATE/private/inner/moved.debug"
    swap() {
        pcp_spawn "$PRIVATE/own/moved" stop spin 60000
        eventually 20 is_stopped $!
        mv "$PRIVATE"/{own,aside} && ln -s private/inner "$PRIVATE/own"
        kill -CONT $!
    }
    unseen swap
    took function 'moved:\[0x[0-9a-f]+\]' 50

    # The same path and inode number lead to a private file, on a file system that hides its device.
    mkdir "$PRIVATE"/{lower,empty,place}
    variant decoy public && variant hidden secret
    cat >"$PRIVATE/start" <<SCRIPT
cd $PRIVATE && mount -t tmpfs none lower && mount -t tmpfs none empty
install -m 700 hidden lower/twin
mount -t overlay -o lowerdir=lower:empty,xino=off none place
mount -t tmpfs none place && cp decoy place/twin
place/twin spin 50
umount place && touch done && exec sleep 60
SCRIPT
    stage() {
        pcp_spawn unshare --mount sh -e "$PRIVATE/start"
        eventually 20 test -e "$PRIVATE/done"
    }
    unseen stage
    took function 'twin:\[unknown\]' 50
}

@test "kernel workers are not named after a queue that they once served" {
    sampling_up 'event = cs' 'period = 1'
    eventually 30 weighs_at_least command 'kworker%2Fu?[0-9]+:.*' 1
    run -1 grep -E '^kworker%2Fu?[0-9]+:[0-9]+H?[-+]' <(shares command)
}

@test "programs that started earlier, exited, exec'ed or were replaced" {
    variant early at_first
    pcp_spawn "$PRIVATE/early" stop spin 60000
    early=$!
    eventually 20 is_stopped $early
    variant new wrong && mv "$PRIVATE"/{new,early}
    sampling_up "${FAST[@]}"
    kill -CONT $early
    took function early:at_first 50
    pcp_stop $early

    # The two have their code at the same address.
    variant before in_before "$HOT-fixed"
    variant after in_after "$HOT-fixed"
    unseen "$PRIVATE/before" spin 100 exec "$PRIVATE/after" spin 100
    took function before:in_before 100
    took function after:in_after 100

    variant again old_name
    "$PRIVATE/again" spin 50
    took function again:old_name 50
    overwrite() {
        "$PRIVATE/again" spin 100
        variant new new_name && cat "$PRIVATE/new" >"$PRIVATE/again"
    }
    unseen overwrite
    took function 'again:\[unknown\]' 100
    nothing_is_named '^(early:wrong|again:new_name|before:in_after|after:in_before)'
    "$PRIVATE/again" spin 50
    took function again:new_name 50

    variant piped in_piped
    leave_fifo() {
        "$PRIVATE/piped" spin 50
        rm "$PRIVATE/piped"
        mkfifo "$PRIVATE/piped"
    }
    unseen leave_fifo
    took function '\[private\]:\[unknown\]' 50
    nothing_is_named '^piped:'
}

@test "one function's samples are told apart by their callers, and across an exec" {
    objcopy --redefine-sym repeat=caller_before "$HOT-fixed" "$PRIVATE/before"
    objcopy --redefine-sym repeat=caller_after "$HOT-fixed" "$PRIVATE/after"
    sampling_up "${FAST[@]}" 'stacks = frame-pointers'
    unseen taskset -c 0 "$PRIVATE/before" spin 50 deep 50 exec "$PRIVATE/after" spin 50
    took stack 'before,.*,before:caller_before,before:spin' 50
    took stack 'before,.*,before:caller_before,before:deep,.*,before:spin' 50
    took stack 'after,.*,after:caller_after,after:spin' 50
}

@test "an exec that the kernel had no room to tell of gives no wrong name" {
    variant before in_before "$HOT-fixed"
    variant after in_after "$HOT-fixed"
    sampling_up "${FAST[@]}"
    pcp_spawn taskset -c 0 "$PRIVATE/before" stop exec "$PRIVATE/after" stop spin 60000
    pid=$!
    eventually 20 is_stopped $pid
    flood() {
        taskset -c 0 xargs -n 1 /bin/true < <(seq 400)
        kill -CONT $pid
        eventually 20 grep -qx after "/proc/$pid/comm"
        eventually 20 is_stopped $pid
        kill -CONT $pid
    }
    unseen flood
    took function after:in_after 50
    nothing_is_named '^(before|after):in_before'
}

@test "a container's programs and JIT maps are found inside it" {
    sampling_up "${FAST[@]}"
    mkdir "$PRIVATE/box"
    variant inside contained "$HOT-static"
    cat >"$PRIVATE/start" <<SCRIPT
mount -t tmpfs none $PRIVATE/box && cd $PRIVATE/box && mkdir tmp
cp ../inside brief && cp ../inside lasting
./brief spin 100
touch ../done tmp/map
chroot . /lasting map in_the_box spin 100 jit 20000 >>tmp/map &
ln tmp/map tmp/perf-\$!.map
wait
SCRIPT
    start() {
        pcp_spawn unshare --mount --pid --kill-child sh "$PRIVATE/start"
        box=$!
        eventually 20 test -e "$PRIVATE/done"
    }
    unseen start
    took function brief:contained 100
    took function lasting:contained 100
    took function '\[jit\]:in_the_box' 50
    { kill -KILL "$box" && pcp_stop "$box"; } 2>/dev/null
}

@test "a program that has exited is found in a chroot where another was seen" {
    sampling_up "${FAST[@]}"
    mkdir "$PRIVATE/jail"
    variant jail/first in_first "$HOT-static"
    variant jail/brief in_brief "$HOT-static"
    pcp_spawn chroot "$PRIVATE/jail" /first spin 60000
    took function first:in_first 20
    pcp_stop $!
    unseen chroot "$PRIVATE/jail" /brief spin 50
    took function brief:in_brief 50
}

@test "a JIT map is followed as it changes, and refused unless it is the process's own" {
    sampling_up "${FAST[@]}"
    cp "$HOT" "$PRIVATE/hot"
    pcp_spawn setpriv --reuid 4000 --regid 4000 --clear-groups "$PRIVATE/hot" map '' jit 60000 >"$PRIVATE/range"
    map=/tmp/perf-$!.map
    eventually 20 test -s "$PRIVATE/range"
    range=$(<"$PRIVATE/range")
    goes_on_unnamed() {
        eventually 20 weighs_at_least command hot $(($(weight command hot) + 30000000))
        rm "$map"
    }
    (umask 077 && echo "$range secret" >"$PRIVATE/secret")
    ln -s "$PRIVATE/secret" "$map" && chown -h 4000 "$map"
    goes_on_unnamed
    ln "$PRIVATE/secret" "$map"
    goes_on_unnamed
    mkfifo "$map" && chown 4000 "$map"
    goes_on_unnamed
    install -o 4001 -m 644 "$PRIVATE/secret" "$PRIVATE/planted" && mv "$PRIVATE/planted" "$map"
    goes_on_unnamed
    touch -d '1 hour ago' "$PRIVATE/secret"
    install -p -o 4000 "$PRIVATE/secret" "$PRIVATE/stale" && mv "$PRIVATE/stale" "$map"
    goes_on_unnamed
    nothing_is_named '^\[jit\]:secret'

    install -o 4000 -m 644 /dev/null "$map"
    printf 'nonsense\n%s first\n' "$range" | dd of="$map" conv=nocreat status=none
    took function '\[jit\]:first' 20
    echo "$range Lambda/0x00007f0012345678" | dd of="$map" conv=nocreat,notrunc oflag=append status=none
    took function '\[jit\]:Lambda%2F0x' 20
    truncate -s 10G "$map"
    printf '\n%s at_the_end\n' "$range" | dd of="$map" conv=nocreat,notrunc oflag=append status=none
    took function '\[jit\]:at_the_end' 20
    rm "$map"
}

@test "hostile names stay text for pminfo, JSON and OpenMetrics" {
    sampling_up "${FAST[@]}" 'stacks = frame-pointers'
    run_as() {
        variant "$1" "$2"
        "$PRIVATE/$1" spin 50
    }
    run_as $'a"b\\ ,\n\e[m\xff:' $'x"y\e]0;z\a, {}'
    run_as '[other]' '[unknown]'
    name='a%22b%5C%20%2C%0A%1B[m%FF%3A:x%22y%1B]0;z%07%2C%20{}'
    eventually 20 value_is hwperf.sample.function "$name" '[1-9]*'
    took function '%5Bother\]:%5Bunknown\]' 50
    took command '%5Bother\]' 50
    pcp_start_proxy
    curl -sf "$PROXY/pmapi/indom?name=hwperf.sample.function" | jq -r '.instances[].name' | grep -xF "$name"
    curl -sf "$PROXY/metrics?names=hwperf.sample.function" | grep -F "instname=\"$name\""
}
