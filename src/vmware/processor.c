/* qa/vmware/on-fake-host finds the instructions by the names of these two functions. */
#include "vmware/processor.h"

#include <stdlib.h>

#if PROCESSOR_IS_X86

#include <cpuid.h>
#include <glib.h>
#include <x86intrin.h>

#define FEATURES_LEAF 1
#define FEATURE_HYPERVISOR (1U << 31)
#define SIGNATURE_LEAF 0x40000000

enum hypervisor processor_hypervisor(void)
{
    static const char *const others[] = { "KVMKVMKVM", "XenVMMXenVMM", "TCGTCGTCGTCG", NULL };
    unsigned eax, ebx, ecx, edx;

    __cpuid(FEATURES_LEAF, eax, ebx, ecx, edx);
    if (!(ecx & FEATURE_HYPERVISOR))
        return HYPERVISOR_UNKNOWN;
    __cpuid(SIGNATURE_LEAF, eax, ebx, ecx, edx);

    const unsigned words[] = { ebx, ecx, edx, 0 };
    const char *signature = (const char *)words;
    if (g_str_equal(signature, "VMwareVMware"))
        return HYPERVISOR_VMWARE;
    return g_strv_contains(others, signature) ? HYPERVISOR_OTHER : HYPERVISOR_UNKNOWN;
}

uint64_t processor_read_counter(uint32_t selector)
{
    return __rdpmc((int)selector);
}

#else

enum hypervisor processor_hypervisor(void)
{
    return HYPERVISOR_UNKNOWN;
}

uint64_t processor_read_counter(uint32_t selector)
{
    (void)selector;
    abort();
}

#endif
