/* What page_read needs on this processor. Without USER_ACCESS, there is only the system call. */
#pragma once

#include "perf/event.h"
#include "perf/page.h"
#include "perf/processor.h"

#if IS_X86
#define USER_ACCESS 1

static inline uint64_t user_read_counter(uint32_t index)
{
    return __builtin_ia32_rdpmc((int)index);
}

static inline uint64_t user_read_cycles(void)
{
    return __builtin_ia32_rdtsc();
}
#elif defined(__aarch64__)
#define USER_ACCESS 1
#define CYCLE_COUNTER 31
#define INSTRUCTION_COUNTER 32

/* clang-format off */
#define READ_REGISTER(index, name) \
    case index: __asm__ volatile("mrs %0, " name : "=r"(value)); break;
#define READ_COUNTER(index) READ_REGISTER(index, "pmevcntr" #index "_el0")
#define READ_TEN(tens) \
    READ_COUNTER(tens##0) READ_COUNTER(tens##1) READ_COUNTER(tens##2) READ_COUNTER(tens##3) \
    READ_COUNTER(tens##4) READ_COUNTER(tens##5) READ_COUNTER(tens##6) READ_COUNTER(tens##7) \
    READ_COUNTER(tens##8) READ_COUNTER(tens##9)

/* The register's name is part of the instruction. */
static inline uint64_t user_read_counter(uint32_t index)
{
    uint64_t value = 0;

    switch (index) {
    READ_TEN() READ_TEN(1) READ_TEN(2) READ_COUNTER(30)
    READ_REGISTER(CYCLE_COUNTER, "pmccntr_el0")
    READ_REGISTER(INSTRUCTION_COUNTER, "s3_3_c9_c4_0") /* pmicntr_el0, for older assemblers */
    default: break;
    }
    return value;
}
/* clang-format on */

static inline uint64_t user_read_cycles(void)
{
    uint64_t value;

    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(value));
    return value;
}
#else
#define USER_ACCESS 0
#endif

/*
 * Arm's driver gives user access only to an event that asks, and then leaves its counter at the
 * processor's own width. An event that was spelt with the term `long` keeps that instead.
 */
static inline struct encoding user_access_ask(const struct pmu *pmu, struct encoding encoding)
{
    enum { TERM_LONG = 1, TERM_RDPMC = 2 };

    if (pmu->quirks.is_pmuv3 && !(encoding.config[1] & TERM_LONG))
        encoding.config[1] |= TERM_RDPMC;
    return encoding;
}
