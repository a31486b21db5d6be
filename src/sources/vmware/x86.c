/* qa/vmware/on-fake-host finds the instructions by the names of these two functions. */
#include "sources/vmware/x86.h"

#include <stdlib.h>

#if IS_X86

#include <cpuid.h>
#include <glib.h>
#include <x86intrin.h>

#define FEATURES_LEAF 1
#define FEATURE_HYPERVISOR (1U << 31)
#define SIGNATURE_LEAF 0x40000000

enum hypervisor x86_hypervisor(void)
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

uint64_t x86_read_counter(uint32_t selector)
{
    return __rdpmc((int)selector);
}

#else

enum hypervisor x86_hypervisor(void)
{
    return HYPERVISOR_UNKNOWN;
}

uint64_t x86_read_counter(uint32_t selector)
{
    (void)selector;
    abort();
}

#endif
