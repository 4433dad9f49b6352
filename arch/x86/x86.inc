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
