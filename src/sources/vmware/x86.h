/* The two x86 instructions through which a guest hears from its hypervisor. */
#pragma once

#include "perf/processor.h"

#include <stdint.h>

enum hypervisor {
    HYPERVISOR_UNKNOWN, /* perhaps none; but VMware can hide its name, and only x86 has CPUID */
    HYPERVISOR_VMWARE,
    HYPERVISOR_OTHER,
};

/* What CPUID says. */
enum hypervisor x86_hypervisor(void);

/* Executes rdpmc, which raises a signal unless the hypervisor answers it. */
uint64_t x86_read_counter(uint32_t selector);
