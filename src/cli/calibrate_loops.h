/* Loops whose instructions are known, because they are written in assembly language. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Knuth's. x -> x * multiplier + increment visits every number below any power of two. */
#define FULL_PERIOD_MULTIPLIER UINT64_C(6364136223846793005)
#define FULL_PERIOD_INCREMENT UINT64_C(1442695040888963407)

#define WIDEST_VECTOR 256 /* bytes, as SVE allows */

union vector {
    double doubles[WIDEST_VECTOR / sizeof(double)];
    float singles[WIDEST_VECTOR / sizeof(float)];
};

/* In each pass and lane, added += x and fused += x * x: three operations, from zero. */
typedef void flop_function(uint64_t passes, const union vector *x, union vector *added,
                           union vector *fused);

struct flop_loop {
    const char *name;  /* "256-bit vectors" */
    const char *lacks; /* what this processor would need to run it, or NULL */
    unsigned bytes;    /* of a vector; 0 for scalars */
    flop_function *in_double, *in_single;
};

/* Sets *loop to this architecture's loop of that index. False if it has no more. */
bool flop_loop_at(unsigned index, struct flop_loop *loop);

/* The operations in one pass. */
uint64_t flop_loop_operations(const struct flop_loop *loop, bool is_single);

#if defined(__x86_64__) || defined(__aarch64__)
#define HAS_LOOPS 1
#else
#define HAS_LOOPS 0
#endif

#define STEADY_PASS_INSTRUCTIONS 10

/*
 * In each of `passes`, at least one, it draws a number from *seed, and branches either always or
 * as a coin falls. Returns how often it did not branch.
 */
uint64_t branch_loop(uint64_t passes, bool at_random, uint64_t *seed);
