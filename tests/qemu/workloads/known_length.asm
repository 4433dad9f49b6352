; A Linux program of 100,000,004 instructions and 50,000,001 branches, with its system call.
global _start

_start:
    mov     ecx, 50000000
.round:
    dec     ecx
    jnz     .round
    mov     eax, 231                        ; exit_group
    xor     edi, edi
    syscall
