/* The user registers that unwinding needs, in the order in which a sample holds them. */
#pragma once

#if defined(__x86_64__)
#include <asm/perf_regs.h>
enum { REGISTER_FRAME, REGISTER_STACK, REGISTER_ADDRESS, REGISTER_COUNT };
#define UNWINDING_REGISTERS (1U << PERF_REG_X86_BP | 1U << PERF_REG_X86_SP | 1U << PERF_REG_X86_IP)

#elif defined(__aarch64__)
#include <asm/perf_regs.h>
enum { REGISTER_FRAME, REGISTER_LINK, REGISTER_STACK, REGISTER_ADDRESS, REGISTER_COUNT };
#define UNWINDING_REGISTERS                                                                        \
    (1ULL << PERF_REG_ARM64_X29 | 1ULL << PERF_REG_ARM64_LR | 1ULL << PERF_REG_ARM64_SP |          \
     1ULL << PERF_REG_ARM64_PC)

#else
/* The kernel's chain is used. On POWER, the ABI makes all code keep that one. */
enum { REGISTER_FRAME, REGISTER_STACK, REGISTER_ADDRESS, REGISTER_COUNT };
#define UNWINDING_REGISTERS 0
#endif
