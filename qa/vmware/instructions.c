/*
 * Emulates cpuid and rdpmc. Those at the addresses in $FAKE_HOST_SITES become breakpoints as the
 * program loads, so that neither reaches the hypervisor that the tests may be running under.
 */
#include "script.h"

#ifdef __x86_64__

#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

/* Both instructions have two bytes, and the second survives to tell them apart. */
enum { ESCAPE = 0x0f, RDPMC = 0x33, CPUID = 0xa2, BREAKPOINT = 0xcc };

#define FIRST_SELECTOR 0x10000

static void emulate_cpuid(greg_t *registers, GHashTable *state)
{
    const bool is_vmware = script_says(state, "platform", "vmware");
    const bool is_named = is_vmware || script_says(state, "platform", "kvm");
    uint32_t words[4] = { 0 };

    if ((uint32_t)registers[REG_RAX] == 1)
        words[1] = (uint32_t)is_named << 31;
    else
        g_strlcpy((char *)words, is_vmware ? "VMwareVMware" : "KVMKVMKVM", sizeof(words));
    registers[REG_RBX] = words[0];
    registers[REG_RCX] = words[1];
    registers[REG_RDX] = words[2];
}

/* A privileged instruction: the same protection fault as from an rdpmc that is not allowed. */
static void fault(void)
{
    __asm__ volatile("hlt");
}

static void emulate_rdpmc(greg_t *registers, GHashTable *state)
{
    static const char *const names[] = { "HostTsc", "RealNs", "ApparentNs" };
    const uint32_t index = (uint32_t)registers[REG_RCX] - FIRST_SELECTOR;

    script_log("rdpmc");
    if (index >= G_N_ELEMENTS(names) || !script_says(state, "pseudo", "on")) {
        registers[REG_RIP] = (greg_t)fault;
        return;
    }

    const uint64_t value = script_number(state, names[index]);
    registers[REG_RAX] = (uint32_t)value;
    registers[REG_RDX] = (uint32_t)(value >> 32);
}

/* The signal comes from a known place, outside libc, so anything may be called. */
static void on_breakpoint(int signal_number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const uint8_t instruction = *(const uint8_t *)registers[REG_RIP]++;
    g_autoptr(GHashTable) state = script_play();

    (void)signal_number;
    (void)info;
    if (instruction == CPUID)
        emulate_cpuid(registers, state);
    else if (instruction == RDPMC)
        emulate_rdpmc(registers, state);
    else
        abort();
}

static void plant_breakpoint(uint8_t *site)
{
    const size_t page_size = (size_t)getpagesize();
    uint8_t *page = site - (uintptr_t)site % page_size;

    if (site[0] != ESCAPE || mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0)
        g_error("fake host: cannot replace the instruction at %p", (void *)site);
    site[0] = BREAKPOINT;
    mprotect(page, page_size, PROT_READ | PROT_EXEC);
}

__attribute__((constructor)) static void plant_breakpoints(void)
{
    const struct sigaction action = { .sa_sigaction = on_breakpoint, .sa_flags = SA_SIGINFO };
    g_auto(GStrv) sites = g_strsplit(getenv("FAKE_HOST_SITES") ?: "", " ", 0);

    for (char **site = sites; *site; site++)
        plant_breakpoint((uint8_t *)(_r_debug.r_map->l_addr + g_ascii_strtoull(*site, NULL, 16)));
    sigaction(SIGTRAP, &action, NULL);
    /* They are this program's addresses, not those of any that it runs. */
    unsetenv("FAKE_HOST_SITES");
}

#endif
