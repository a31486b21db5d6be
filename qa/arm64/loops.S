/* Each keeps a frame record, so that a sampled stack has its caller. */
.macro known_loop name
    .global \name
    .type \name, %function
\name:
    stp x29, x30, [sp, -16]!
    mov x29, sp
1:  subs x0, x0, 2
    b.ne 1b
    ldp x29, x30, [sp], 16
    ret
    .size \name, . - \name
.endm

.text
known_loop first_loop
known_loop second_loop

.section .note.GNU-stack, "", %progbits
