; What the assembly files share. The C headers assert that they agree.

KERNEL_BASE equ 0xffffffff80000000

KERNEL_CS   equ 0x08
KERNEL_DS   equ 0x10
USER_DS     equ 0x23
USER_CS     equ 0x2b

CR0_PE      equ 1 << 0
CR0_MP      equ 1 << 1
CR0_NE      equ 1 << 5
CR0_WP      equ 1 << 16
CR0_PG      equ 1 << 31
CR4_PAE     equ 1 << 5
IA32_EFER   equ 0xc0000080
EFER_LME    equ 1 << 8

%define PHYSICAL(symbol) ((symbol) - KERNEL_BASE)

; function NAME ... endfunction: a global symbol with a type and a size, for the profile.
%macro function 1
    %push function
    %define %$name %1
    global %1:function (%1.end - %1)
%1:
%endmacro

%macro endfunction 0
%{$name}.end:
    %pop
%endmacro

; Ends a function that never moves RSP, and says so in .eh_frame, which nasm does not write.
%macro endleaf 0
    section .eh_frame progbits alloc noexec nowrite align=8
%%cie:
    dd      20, 0                           ; length; CIE id
    db      1, "zR", 0, 1, 0x78, 16         ; version; code and data factors 1 and -8; RIP
    db      1, 0x1b                         ; addresses are PC-relative, 4 bytes
    db      0x0c, 7, 8, 0x90, 1, 0, 0       ; CFA = RSP + 8; RIP is saved at CFA - 8
    dd      20, 28                          ; length; back to the CIE
    dd      %$name - $
    dd      %{$name}.end - %$name
    dq      0                               ; nothing changes
    section .text
    endfunction
%endmacro

; Turns on paging and long mode, from real or protected mode. EAX holds the PML4's address.
%macro enter_long_mode 0
    mov     cr3, eax
    mov     eax, CR4_PAE
    mov     cr4, eax
    mov     ecx, IA32_EFER
    mov     eax, EFER_LME
    xor     edx, edx
    wrmsr
    mov     eax, CR0_PG | CR0_WP | CR0_NE | CR0_MP | CR0_PE
    mov     cr0, eax
%endmacro

section .note.GNU-stack noalloc noexec nowrite progbits
