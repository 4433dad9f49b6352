; A Linux program: LEAD instructions, then a loop of ten, four of them in `first`.
global _start:function (first - _start)
global first:function (second - first)
global second:function (end - second)

section .text
_start:
    times LEAD nop
    mov     ecx, 5000000
first:
    times 4 nop
second:
    times 4 nop
    dec     ecx
    jnz     first
    mov     eax, 60
    xor     edi, edi
    syscall
end:
