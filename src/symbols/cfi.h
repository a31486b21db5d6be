/* Decodes one function's unwind table, through libdw, into rules for finding its caller. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define CFI_LIMIT 65536 /* bytes in a question, and in its answer */

/* What an offset in a rule is from. The CFA is the stack pointer as it was before the call. */
enum anchor {
    ANCHOR_UNSUPPORTED,
    ANCHOR_UNDEFINED, /* of the return address, in the outermost frame */
    ANCHOR_SAME,      /* it is still in its register */
    ANCHOR_CFA,
    ANCHOR_STACK_POINTER,
    ANCHOR_FRAME_POINTER,
    ANCHOR_PLT, /* the stack pointer, less what an x86-64 stub has pushed */
};

/* It holds from `start` bytes into the function until the next one's start. */
struct frame_rule {
    uint32_t start;
    int32_t cfa_offset;
    int16_t return_offset, frame_offset; /* where the return address and frame pointer are saved */
    uint8_t cfa_anchor : 4, return_anchor : 4;
    uint8_t frame_anchor : 4;
    uint8_t is_indirect : 1; /* the CFA is the word at that place, plus `cfa_addend` */
    uint8_t is_signal : 1;   /* the caller was interrupted, and made no call */
    int16_t cfa_addend;
};

/* All that decoding needs. The function's CIE follows it, and then its FDE. */
struct cfi_question {
    uint32_t function_size;
    uint32_t common_size;
};

/*
 * Appends struct frame_rule, in order, for this machine's kind of code. A hostile question can take
 * libdw any time and memory.
 */
void cfi_decode(const void *bytes, size_t size, GArray *rules);

/* The rule at that offset in the function, or NULL. The rules may be hostile. */
const struct frame_rule *cfi_rule_at(GBytes *rules, uint64_t offset);
