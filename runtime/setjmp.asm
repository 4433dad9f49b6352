; setjmp() and longjmp(), under all the names that glibc's headers give them. There are no
; signals, so the sig- forms are the same.
%include "arch/x86/x86.inc"

global _setjmp:function, __sigsetjmp:function
global _longjmp:function, siglongjmp:function, __longjmp_chk:function

%macro each_saved_register 1
    %1      rbx, 0
    %1      rbp, 8
    %1      r12, 16
    %1      r13, 24
    %1      r14, 32
    %1      r15, 40
%endmacro

%macro save 2
    mov     [rdi + %2], %1
%endmacro

%macro restore 2
    mov     %1, [rdi + %2]
%endmacro

section .text

function setjmp
_setjmp:
__sigsetjmp:
    each_saved_register save
    lea     rax, [rsp + 8]
    save    rax, 48
    mov     rax, [rsp]
    save    rax, 56
    xor     eax, eax
    ret
endleaf

function longjmp
_longjmp:
siglongjmp:
__longjmp_chk:
    mov     eax, esi
    cmp     eax, 1
    adc     eax, 0                          ; 0 becomes 1
    each_saved_register restore
    restore rsp, 48
    jmp     [rdi + 56]
endfunction
