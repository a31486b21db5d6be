#include "cli/calibrate_loops.h"

#include <glib.h>
#include <sys/prctl.h>

#define OPERATIONS_PER_LANE 3

#define FLOP_FUNCTION(name, code, ...)                                                             \
    static void name(uint64_t passes, const union vector *x, union vector *added,                  \
                     union vector *fused)                                                          \
    {                                                                                              \
        __asm__ volatile(code                                                                      \
                         : [left] "+&r"(passes)                                                    \
                         : [x] "r"(x), [added] "r"(added), [fused] "r"(fused)                      \
                         : "cc", "memory", __VA_ARGS__);                                           \
    }

/* clang-format off */
#if defined(__x86_64__)

#define X86(name, type, reg) FLOP_FUNCTION(name, \
    "vmovups (%[x]), %%" reg "0; vpxor %%xmm1, %%xmm1, %%xmm1; vpxor %%xmm2, %%xmm2, %%xmm2\n" \
    "1: vadd" type " %%" reg "0, %%" reg "1, %%" reg "1\n" \
    "   vfmadd231" type " %%" reg "0, %%" reg "0, %%" reg "2\n" \
    "   dec %[left]; jnz 1b\n" \
    "vmovups %%" reg "1, (%[added]); vmovups %%" reg "2, (%[fused]); vzeroupper", \
    "xmm0", "xmm1", "xmm2")

X86(scalar_double, "sd", "xmm")
X86(scalar_single, "ss", "xmm")
X86(xmm_double, "pd", "xmm")
X86(xmm_single, "ps", "xmm")
X86(ymm_double, "pd", "ymm")
X86(ymm_single, "ps", "ymm")
X86(zmm_double, "pd", "zmm")
X86(zmm_single, "ps", "zmm")

#define BRANCH_CODE \
    "1: imul %[multiplier], %[seed]; add $1, %[seed]; mov %[seed], %[coin]\n" \
    "   imul %[multiplier], %[coin]; imul %[multiplier], %[coin]; imul %[multiplier], %[coin]\n" \
    "   test %[mask], %[coin]; jz 2f\n" \
    "   inc %[stayed]\n" \
    "2: dec %[left]; jnz 1b"

#elif defined(__aarch64__)

#define ARM(name, add, fuse) FLOP_FUNCTION(name, \
    "ldr q0, [%[x]]; movi v1.2d, 0; movi v2.2d, 0\n" \
    "1: " add "; " fuse "; subs %[left], %[left], 1; b.ne 1b\n" \
    "str q1, [%[added]]; str q2, [%[fused]]", \
    "v0", "v1", "v2")
#define SVE(name, type) FLOP_FUNCTION(name, \
    ".arch_extension sve\n" \
    "ptrue p0.b; ldr z0, [%[x]]; dup z1.b, 0; dup z2.b, 0\n" \
    "1: fadd z1." type ", z1." type ", z0." type "\n" \
    "   fmla z2." type ", p0/m, z0." type ", z0." type "\n" \
    "   subs %[left], %[left], 1; b.ne 1b\n" \
    "str z1, [%[added]]; str z2, [%[fused]]", \
    "v0", "v1", "v2", "p0")

ARM(scalar_double, "fadd d1, d1, d0", "fmadd d2, d0, d0, d2")
ARM(scalar_single, "fadd s1, s1, s0", "fmadd s2, s0, s0, s2")
ARM(neon_double, "fadd v1.2d, v1.2d, v0.2d", "fmla v2.2d, v0.2d, v0.2d")
ARM(neon_single, "fadd v1.4s, v1.4s, v0.4s", "fmla v2.4s, v0.4s, v0.4s")
SVE(sve_double, "d")
SVE(sve_single, "s")

#define BRANCH_CODE \
    "1: mul %[seed], %[seed], %[multiplier]; add %[seed], %[seed], 1; mov %[coin], %[seed]\n" \
    "   mul %[coin], %[coin], %[multiplier]; mul %[coin], %[coin], %[multiplier]\n" \
    "   mul %[coin], %[coin], %[multiplier]\n" \
    "   tst %[coin], %[mask]; b.eq 2f\n" \
    "   add %[stayed], %[stayed], 1\n" \
    "2: subs %[left], %[left], 1; b.ne 1b"

#else
#define BRANCH_CODE ""
#endif
/* clang-format on */

bool flop_loop_at(unsigned index, struct flop_loop *loop)
{
#if defined(__x86_64__)
    const char *fma = __builtin_cpu_supports("fma") ? NULL : "FMA";
    const char *avx512 = __builtin_cpu_supports("avx512f") ? NULL : "AVX-512";
    const struct flop_loop loops[] = {
        { "scalars", fma, 0, scalar_double, scalar_single },
        { "128-bit vectors", fma, 16, xmm_double, xmm_single },
        { "256-bit vectors", fma, 32, ymm_double, ymm_single },
        { "512-bit vectors", avx512, 64, zmm_double, zmm_single },
    };
#elif defined(__aarch64__)
    const int sve = prctl(PR_SVE_GET_VL);
    const struct flop_loop loops[] = {
        { "scalars", NULL, 0, scalar_double, scalar_single },
        { "Neon vectors", NULL, 16, neon_double, neon_single },
        { "SVE vectors", sve < 0 ? "SVE" : NULL, (unsigned)sve & PR_SVE_VL_LEN_MASK, sve_double,
          sve_single },
    };
#else
    const struct flop_loop loops[] = { { "scalars", "a loop for its architecture" } };
#endif

    if (index >= G_N_ELEMENTS(loops))
        return false;
    *loop = loops[index];
    return true;
}

uint64_t flop_loop_operations(const struct flop_loop *loop, bool is_single)
{
    const uint64_t lanes = loop->bytes / (is_single ? sizeof(float) : sizeof(double));

    return OPERATIONS_PER_LANE * MAX(lanes, 1);
}

/* The further multiplications delay the outcome, while the core runs down the wrong path. */
uint64_t branch_loop(uint64_t passes, bool at_random, uint64_t *seed)
{
    const uint64_t top_bit = UINT64_C(1) << 63;
    uint64_t state = *seed;
    uint64_t stayed = 0;
    uint64_t coin = 0;

    __asm__ volatile(
        BRANCH_CODE
        : [left] "+&r"(passes), [seed] "+&r"(state), [stayed] "+&r"(stayed), [coin] "=&r"(coin)
        : [multiplier] "r"(FULL_PERIOD_MULTIPLIER), [mask] "r"(at_random ? top_bit : 0)
        : "cc");
    *seed = state;
    return stayed;
}
