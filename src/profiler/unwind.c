#include "profiler/unwind.h"

#include "sources/sampling/registers.h"

#include <string.h>

#define WORD sizeof(uint64_t)
#define UNKNOWN_BASE 1 /* not 0, which marks the outermost frame */
#define PLT_ENTRY 16
#define PLT_PUSHED 11 /* from this byte of an entry on */

#ifdef __aarch64__
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1) /* the rest may be a signature */
#define LINK_IN(registers) ((registers)[REGISTER_LINK])
#define FRAME_GIVES_STACK false /* the saved pair may be anywhere in its frame */
#else
#define ADDRESS_MASK UINT64_MAX
#define LINK_IN(registers) 0
#define FRAME_GIVES_STACK true
#endif

struct frame {
    uint64_t address, stack, base;
    uint64_t link;  /* a return address that is in a register, or 0 */
    bool is_return; /* `address` follows a call */
};

enum outcome { STEPPED, OUTERMOST, LOST };

/* For code that has no rule, such as a JIT's or Go's. */
static const struct frame_rule by_frame_pointer = {
    .cfa_anchor = ANCHOR_FRAME_POINTER,
    .cfa_offset = 2 * (int)WORD,
    .return_anchor = ANCHOR_CFA,
    .return_offset = -(int)WORD,
    .frame_anchor = ANCHOR_CFA,
    .frame_offset = -2 * (int)WORD,
};

static bool read_word(const struct ring_context *context, uint64_t address, uint64_t *word)
{
    const uint64_t offset = address - context->registers[REGISTER_STACK];

    if (context->stack_size < WORD || offset > context->stack_size - WORD)
        return false;
    memcpy(word, context->stack + offset, WORD);
    return true;
}

/* 0 if it is not known. */
static uint64_t locate(const struct frame *frame, uint64_t cfa, enum anchor anchor, int64_t offset)
{
    uint64_t from = 0;

    if (anchor == ANCHOR_CFA)
        from = cfa;
    else if (anchor == ANCHOR_FRAME_POINTER)
        from = frame->base;
    else if (anchor == ANCHOR_STACK_POINTER)
        from = frame->stack;
    else if (anchor == ANCHOR_PLT)
        from = frame->stack + (frame->address % PLT_ENTRY >= PLT_PUSHED ? WORD : 0);
    return from ? from + (uint64_t)offset : 0;
}

static enum outcome step(const struct ring_context *context, const struct frame_rule *rule,
                         struct frame *frame)
{
    uint64_t cfa = locate(frame, 0, rule->cfa_anchor, rule->cfa_offset);
    struct frame caller = { .address = frame->link,
                            .base = frame->base,
                            .is_return = !rule->is_signal };

    if (rule->return_anchor == ANCHOR_UNDEFINED || (rule == &by_frame_pointer && !frame->base))
        return OUTERMOST;
    if (rule->is_indirect && !read_word(context, cfa, &cfa))
        return LOST;
    caller.stack = cfa += (uint64_t)rule->cfa_addend;
    if (cfa < frame->stack ||
        (rule->return_anchor != ANCHOR_SAME &&
         !read_word(context, locate(frame, cfa, rule->return_anchor, rule->return_offset),
                    &caller.address)))
        return LOST;

    /* An epilogue's rule still says where the register was saved, after that has been popped. */
    const uint64_t saved = locate(frame, cfa, rule->frame_anchor, rule->frame_offset);
    if (rule->frame_anchor == ANCHOR_UNSUPPORTED ||
        (saved >= frame->stack && !read_word(context, saved, &caller.base)))
        caller.base = UNKNOWN_BASE;
    caller.address &= ADDRESS_MASK;
    if (!caller.address)
        return rule->return_anchor == ANCHOR_SAME ? LOST : OUTERMOST;
    *frame = caller;
    return STEPPED;
}

/* False if there is no room, or no code there. */
static bool add_call(struct calls *calls, const struct sampled_process *process, uint64_t address)
{
    if (calls->count == CALL_LIMIT || !ranges_find(process->mappings, address))
        return false;
    calls->addresses[calls->count++] = address;
    return true;
}

/* The kernel's walk of frame pointers is not limited to the copy. Use it if it passed `base`. */
static void go_on_by_chain(const struct sampled_process *process, const struct sample *sample,
                           uint64_t base, struct calls *calls)
{
    const struct ring_sample *fields = &sample->fields;
    uint64_t walked = sample->context.registers[REGISTER_FRAME];
    uint64_t i = 0;

    while (i < fields->frame_count && fields->frames[i] != (uint64_t)PERF_CONTEXT_USER)
        i++;
    /* The mark and the sampled address precede the first frame's return address. */
    for (i += 2; i < fields->frame_count && walked != base; i++)
        if (!read_word(&sample->context, walked, &walked))
            return;
    while (i < fields->frame_count && add_call(calls, process, fields->frames[i] - 1))
        i++;
}

void unwind(struct symbolizer *symbolizer, const struct sampled_process *process,
            const struct sample *sample, struct calls *calls)
{
    const uint64_t *registers = sample->context.registers;
    struct frame frame = { registers[REGISTER_ADDRESS], registers[REGISTER_STACK],
                           registers[REGISTER_FRAME], LINK_IN(registers) };
    bool has_stack = true;

    calls->count = 0;
    calls->is_whole = false;
    /* A call may be the last instruction of its function, so look before its return. */
    while (add_call(calls, process, frame.address - frame.is_return)) {
        const struct frame_rule *found =
            has_stack ? symbolizer_rule(symbolizer, process, frame.address - frame.is_return)
                      : NULL;
        const struct frame_rule *rule = found ?: &by_frame_pointer;
        const enum outcome outcome = step(&sample->context, rule, &frame);

        has_stack = found || FRAME_GIVES_STACK;
        calls->is_whole = outcome == OUTERMOST;
        if (outcome == LOST && rule->cfa_anchor == ANCHOR_FRAME_POINTER)
            go_on_by_chain(process, sample, frame.base, calls);
        if (outcome != STEPPED)
            return;
    }
}
