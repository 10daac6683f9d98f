/* void sl__switch(void **save, void *resume): push the registers that a callee must keep, leave
 * the stack pointer in *save, and pop the same registers from the stack at `resume`.
 *
 * Shadow stacks are not switched, so this file must carry no note that claims support for them. */

#if defined(__x86_64__)

    .text
    .globl sl__switch
    .hidden sl__switch
    .type sl__switch, @function
    .p2align 4
sl__switch:
    pushq %rbp
    pushq %rbx
    pushq %r12
    pushq %r13
    pushq %r14
    pushq %r15
    movq %rsp, (%rdi)
    movq %rsi, %rsp
    popq %r15
    popq %r14
    popq %r13
    popq %r12
    popq %rbx
    popq %rbp
    ret
    .size sl__switch, . - sl__switch

#elif defined(__aarch64__)

    .text
    .globl sl__switch
    .hidden sl__switch
    .type sl__switch, %function
    .p2align 4
sl__switch:
    sub sp, sp, #160
    stp x19, x20, [sp, #0]
    stp x21, x22, [sp, #16]
    stp x23, x24, [sp, #32]
    stp x25, x26, [sp, #48]
    stp x27, x28, [sp, #64]
    stp d8, d9, [sp, #80]
    stp d10, d11, [sp, #96]
    stp d12, d13, [sp, #112]
    stp d14, d15, [sp, #128]
    stp x29, x30, [sp, #144]
    mov x2, sp
    str x2, [x0]
    mov sp, x1
    ldp x19, x20, [sp, #0]
    ldp x21, x22, [sp, #16]
    ldp x23, x24, [sp, #32]
    ldp x25, x26, [sp, #48]
    ldp x27, x28, [sp, #64]
    ldp d8, d9, [sp, #80]
    ldp d10, d11, [sp, #96]
    ldp d12, d13, [sp, #112]
    ldp d14, d15, [sp, #128]
    ldp x29, x16, [sp, #144]
    add sp, sp, #160
    mov x30, xzr /* ends backtraces in a new fiber */
    ret x16
    .size sl__switch, . - sl__switch

#endif

    .section .note.GNU-stack, "", %progbits
