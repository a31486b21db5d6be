#!/usr/bin/env bats
# Whole stacks, in code that keeps no frame pointers.
load common
load ../sampling/sampling

FAST=('event = cpu-clock' 'frequency = 199')

# The workload as a distribution would build it.
build_bare() {
    gcc -D_GNU_SOURCE -O0 -fomit-frame-pointer -fno-stack-protector -Wl,--build-id -o "$PRIVATE/bare" "$PROJECT/qa/sampling/hot.c"
}

@test "in Debian's sqlite3, xz and python3, perf finds the same callers" {
    sampling_up 'event = cpu-clock:u' 'frequency = 199' 'stacks = yes' 'instances = 100000'
    for program in sqlite3 xz python3; do
        read -r known whole < <(agreement_with_perf $program 6)
        echo "$program: $known% known, $whole% whole"
        ((${known%.*} >= 95 && ${whole%.*} >= 95))
    done
}

@test "callers are found by the tables, through the kernel, the vDSO, a signal and jitted code" {
    build_bare
    sampling_up "${FAST[@]}" 'stacks = yes'
    "$PRIVATE/bare" deep 100 clock 100 signalled 100 faults 100000
    start='bare,bare:_start,libc[^,]*,libc[^,]*,bare:main,bare:burn'
    took stack "$start,bare:repeat,bare:deep,$(printf 'bare:descend,%.0s' {1..20})bare:spin" 100
    took stack "$start,bare:repeat,bare:ask_time,\\[vdso\\]:.*" 10
    took stack "$start,bare:repeat,bare:signalled,libc.*,bare:on_signal,bare:spin" 80
    took stack "$start,bare:fault,libc[^,]*,\\[kernel\\].*" 10
    "$HOT" jit 100
    took stack 'hot,hot:_start,.*,hot:jit,\[jit\]:\[unknown\]' 100
}

@test "frame-pointers copies no stack, and so misses such callers" {
    build_bare
    sampling_up "${FAST[@]}" 'stacks = frame-pointers'
    "$PRIVATE/bare" deep 100
    "$HOT" deep 100
    took stack 'hot,.*,hot:deep,(hot:descend,)+hot:spin' 100
    took function bare:spin 100
    run -1 grep 'bare:deep,' <(shares stack)
}

@test "a stack that is longer than its copy says so, and goes on where there are frame pointers" {
    build_bare
    sampling_up "${FAST[@]}" 'stacks = yes' 'stack_copy = 1'
    "$PRIVATE/bare" heavy 100
    "$HOT" heavy 100
    took stack 'bare,\[truncated\],bare:heavy,bare:spin' 100
    took stack 'hot,.*,hot:main,hot:burn,hot:repeat,hot:heavy,hot:spin' 100
}

@test "stripped functions are told apart by their addresses, and private ones are unwound too" {
    build_bare
    strip -o "$PRIVATE/stripped" "$PRIVATE/bare"
    install -m 700 "$PRIVATE/bare" "$PRIVATE/closed"
    sampling_up "${FAST[@]}" 'stacks = yes'
    "$PRIVATE/stripped" deep 100
    "$PRIVATE/closed" spin 100
    at() { nm "$PRIVATE/bare" | sed -n "s/^0*\(.*\) t $1\$/stripped:\\\\[0x\1\\\\]/p"; }
    took stack "stripped,.*,$(at deep),($(at descend),)+$(at spin)" 100
    took stack 'closed,\[private\][^,]*,libc.so.6:__libc_start_main.*,\[private\]:\[unknown\]' 100
}

@test "a decoder that was killed costs no module its stacks" {
    build_bare
    sampling_up "${FAST[@]}" 'stacks = yes'
    "$HOT" spin 50
    took function hot:spin 50
    kill -KILL "$(pgrep -x hwperf-decoder -P "$(sampler_pid)")"
    "$PRIVATE/bare" deep 100
    took stack 'bare,bare:_start,.*,bare:deep,.*,bare:spin' 100
}
