/* Each way in which code can leave RBP, with a label at each instruction that the tests stop at.
 * The call-frame information is as gcc and clang write it. Never run. */
#define FUNCTION(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name
#define FRAME \
    push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16; \
    mov %rsp, %rbp; .cfi_def_cfa_register %rbp

    .text
FUNCTION(main)
    .cfi_startproc
    FRAME
    call caller
in_main:
    call dies
after_dies:
    .cfi_endproc
END(main)

FUNCTION(caller)
    .cfi_startproc
    FRAME
    call framed
in_caller:
    ud2
    .cfi_endproc
END(caller)

FUNCTION(framed)
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
framed_pushed:
    mov %edi, %eax
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
framed_body:
    pop %rbp
    .cfi_def_cfa %rsp, 8
framed_popped:
    jmp dies
    .cfi_endproc
END(framed)

FUNCTION(dies)
    .cfi_startproc
    ud2
    .cfi_endproc
END(dies)

/* RBP is just another register here. */
FUNCTION(frameless)
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rdi, %rbp
frameless_body:
    call framed
in_frameless:
    sub $128, %rsp
    .cfi_adjust_cfa_offset 128
frameless_deep:
    ud2
    .cfi_endproc
END(frameless)

FUNCTION(realigns)
    .cfi_startproc
    lea 8(%rsp), %r10
    .cfi_def_cfa %r10, 0
    and $-64, %rsp
    push -8(%r10)
    push %rbp
realigns_pushed:
    mov %rsp, %rbp
    .cfi_escape 0x10, 6, 2, 0x76, 0 /* RBP is saved where RBP points */
realigns_framed:
    push %r10
    .cfi_escape 0x0f, 3, 0x76, 0x78, 6 /* the CFA is the word below that */
realigns_body:
    mov -8(%rbp), %r10
    .cfi_def_cfa %r10, 0
realigns_leaving:
    leave
realigns_left:
    lea -8(%r10), %rsp
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
END(realigns)

/* No call-frame information at all. */
FUNCTION(bare)
    push %rbx
bare_pushed:
    dec %edi
    jnz bare_pushed
    pop %rbx
    jmp puts@PLT
END(bare)

FUNCTION("odd; <b>&\"name\" é")
odd:
    ret
END("odd; <b>&\"name\" é")

FUNCTION(_ZN5shape4areaEid)
    ret
END(_ZN5shape4areaEid)

/* As in a stripped glibc: start_thread has no symbol, and pthread_create comes next. */
    .cfi_startproc
    call framed
    ud2
    .cfi_endproc
    .p2align 4
FUNCTION(pthread_create)
    ret
END(pthread_create)

    .section .note.GNU-stack, "", @progbits
