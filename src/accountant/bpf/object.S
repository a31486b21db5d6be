/* The compiled BPF program, as data. */
    .section .rodata
    .balign 8
    .globl charge_object, charge_object_end
charge_object:
    .incbin BPF_OBJECT
charge_object_end:
    .section .note.GNU-stack, "", %progbits
