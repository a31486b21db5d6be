/*
 * libhwperf: performance counters for an application's own code regions. See hwperf(3).
 *
 *     hwperf_region_begin("tracking");
 *     ...
 *     hwperf_region_end("tracking");
 *
 * Any thread may call any function. A region ends on the thread where it began.
 */
#ifndef HWPERF_H
#define HWPERF_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the functions that return int return. hwperf_error() gives the cause. */
enum hwperf_status {
    HWPERF_OK = 0,
    HWPERF_INVALID = -1,     /* a bad argument, setting or event name */
    HWPERF_MISMATCH = -2,    /* that is not this thread's innermost open region */
    HWPERF_LIMIT = -3,       /* out of memory, or past one of the limits in hwperf(3) */
    HWPERF_UNAVAILABLE = -4, /* the machine or the kernel does not give this */
    HWPERF_BUSY = -5         /* too late to initialise, or called from within the library */
};

/* Why this thread's last failed call failed. Never NULL; valid for good. */
const char *hwperf_error(void);

/* Zero is each member's default. The environment variable beside a member overrides it. */
struct hwperf_options {
    const char *events;  /* HWPERF_EVENTS: SPECs separated by spaces, or "none" */
    const char *sample;  /* HWPERF_SAMPLE: SPEC@PERIOD, separated by spaces */
    const char *report;  /* HWPERF_REPORT: the file to write at exit */
    uint64_t warmup;     /* HWPERF_WARMUP: passes of each outermost region to skip */
    uint32_t jitter;     /* HWPERF_JITTER: 1 varies the sampling periods */
    uint32_t keep_calls; /* HWPERF_KEEP_CALLS: 1 keeps every call's values for the report */
};

/* For bindings; `size` is that of the caller's structure. */
int hwperf_init_sized(const struct hwperf_options *options, size_t size);

/*
 * Optional, and only before the first region; `options` may be NULL. After HWPERF_INVALID the
 * library runs without the faulty setting. An event that this machine lacks is no error here.
 */
static inline int hwperf_init(const struct hwperf_options *options)
{
    return hwperf_init_sized(options, sizeof(*options));
}

/* A name has 1 to 255 bytes, and is copied. A mismatched end leaves every open region open. */
int hwperf_region_begin(const char *name);
int hwperf_region_end(const char *name);

/* The same without the look-up. A handle serves every thread for good; NULL on failure. */
typedef struct hwperf_region hwperf_region;
hwperf_region *hwperf_region_handle(const char *name);
int hwperf_region_enter(hwperf_region *region);
int hwperf_region_leave(hwperf_region *region);

struct hwperf_totals {
    uint64_t calls;
    uint64_t inclusive; /* with the regions nested in it */
    uint64_t exclusive; /* without them */
};

/* The region's ended calls in all threads. `event` is a counted SPEC, or NULL for nanoseconds. */
int hwperf_region_read(const char *name, const char *event, struct hwperf_totals *totals);

/* Writes a report now, to exactly that file. The process's own stays a journal until exit. */
int hwperf_write_report(const char *path);

struct hwperf_overflow {
    uintptr_t address;  /* of the instruction; 0 if it is the kernel's, or was lost */
    uint64_t companion; /* its change since the previous callback; 0 without a companion */
    uint64_t missed;    /* overflows just before this one that got no callback */
};

/* Runs in a handler of SIGURG, so it must be async-signal-safe. It must not call this library. */
typedef void hwperf_callback(const struct hwperf_overflow *overflow, void *data);

/*
 * Calls back on the calling thread every `period` events of that thread, until the thread ends or
 * calls hwperf_notify_stop(). `companion` is a SPEC or NULL. A thread can have one at a time.
 */
int hwperf_notify(const char *event, uint64_t period, const char *companion,
                  hwperf_callback *callback, void *data);

/* Delivers what is outstanding. No callback comes after it returns. */
int hwperf_notify_stop(void);

#ifdef __cplusplus
}

namespace hwperf
{

/* A region that lasts as long as the object: hwperf::scope guard("tracking"); */
class scope
{
  public:
    explicit scope(hwperf_region *region) noexcept
        : region_(region && needs_leave(hwperf_region_enter(region)) ? region : nullptr)
    {
    }
    explicit scope(const char *name) noexcept : scope(hwperf_region_handle(name))
    {
    }
    ~scope()
    {
        if (region_)
            hwperf_region_leave(region_);
    }
    scope(const scope &) = delete;
    scope &operator=(const scope &) = delete;

  private:
    /* A begin that was nested too deeply still has its end. */
    static bool needs_leave(int status) noexcept
    {
        return status == HWPERF_OK || status == HWPERF_LIMIT;
    }
    hwperf_region *region_;
};

} /* namespace hwperf */
#endif

#endif
