#!/usr/bin/env bats
# The agent as it comes up with no configuration.
load common

@test "it serves software events, and says why others are missing" {
    pcp_up
    value_is hwperf.source.state config 0
    value_is hwperf.event.state page_faults 0
    value_is hwperf.percpu.page_faults cpu0 '[0-9]*'
    if ! compgen -G '/sys/bus/event_source/devices/cpu*'; then
        value_is hwperf.event.state cycles 1
        value_is hwperf.event.reason cycles '*no core PMU*'
        value_is hwperf.percpu.cycles cpu0 ''
        value_is hwperf.all.cycles '' ''
    fi
}
