#include "symbols/demangle.h"

#include "symbols/table.h"

#include <demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

#define PATIENCE_MICROSECONDS 10000

enum outcome { RUNNING, FINISHED, TOO_LONG, GIVEN_UP };

/* The demanglers' callback forms hold no lock while they call back, so they can be jumped out of.
 */
static struct {
    sigjmp_buf escape;
    char text[SYMBOL_LIMIT];
    size_t length;
    volatile sig_atomic_t may_allocate; /* as Rust's does, for names that are not ASCII */
} job;

/* From the linker. libiberty is static, so it lies between them, and malloc does not. */
extern const char program_start[] __asm__("__executable_start"), program_end[] __asm__("etext");

static void on_text(const char *text, size_t length, void *data)
{
    const size_t kept = MIN(length, sizeof(job.text) - job.length);

    (void)data;
    memcpy(job.text + job.length, text, kept);
    job.length += kept;
    if (kept < length)
        siglongjmp(job.escape, TOO_LONG);
}

static bool is_in_shared_library(const ucontext_t *context)
{
#if defined(__x86_64__)
    const uintptr_t address = (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    const uintptr_t address = context->uc_mcontext.pc;
#else
    const uintptr_t address = (uintptr_t)program_start;

    (void)context;
#endif
    return address < (uintptr_t)program_start || address >= (uintptr_t)program_end;
}

/* A jump out of malloc would damage the heap, so that is left to the timer's next tick. */
static void on_timeout(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    if (!job.may_allocate || !is_in_shared_library(context))
        siglongjmp(job.escape, GIVEN_UP);
}

static enum outcome run(const char *name)
{
    const struct itimerval patience = { .it_value.tv_usec = PATIENCE_MICROSECONDS,
                                        .it_interval.tv_usec = PATIENCE_MICROSECONDS };
    const struct itimerval never = { 0 };
    volatile enum outcome outcome = GIVEN_UP;

    job.length = 0;
    switch (sigsetjmp(job.escape, false)) {
    case RUNNING:
        job.may_allocate = true;
        setitimer(ITIMER_VIRTUAL, &patience, NULL);
        /* Rust's older names are valid C++ too. */
        if (rust_demangle_callback(name, 0, on_text, NULL)) {
            outcome = FINISHED;
            break;
        }
        job.length = 0;
        job.may_allocate = false;
        if (cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI, on_text, NULL))
            outcome = FINISHED;
        break;
    case TOO_LONG:
        outcome = TOO_LONG;
        break;
    default:
        break;
    }
    setitimer(ITIMER_VIRTUAL, &never, NULL);
    return outcome;
}

char *demangle(const char *name)
{
    const struct sigaction action = { .sa_sigaction = on_timeout,
                                      .sa_flags = SA_NODEFER | SA_SIGINFO };
    struct sigaction before;

    if (!g_str_has_prefix(name, "_Z") && !g_str_has_prefix(name, "_R"))
        return g_strdup(name);
    sigaction(SIGVTALRM, &action, &before);

    const enum outcome outcome = run(name);
    sigaction(SIGVTALRM, &before, NULL);
    return outcome == GIVEN_UP ? g_strdup(name)
                               : g_strdup_printf("%.*s%s", (int)job.length, job.text,
                                                 outcome == TOO_LONG ? "..." : "");
}
