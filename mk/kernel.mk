# The kernel, the workloads' runtime, and the stock image. `nmiprof cc` links a workload with what
# is in build/kit/.

CROSS ?= x86_64-linux-gnu-
NASM  ?= nasm

TARGET_FLAGS := $(COMMON) -O2 -mno-red-zone -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer \
                -fno-stack-protector -fcf-protection=none -U_FORTIFY_SOURCE

# No SSE, so that an interrupt need not save it.
KERNEL_FLAGS  := $(TARGET_FLAGS) -DNMIPROF_KERNEL -ffreestanding -mgeneral-regs-only \
                 -mcmodel=kernel -fno-pie -fno-strict-aliasing
# The runtime defines the functions that the compiler would turn its loops into.
RUNTIME_FLAGS := $(TARGET_FLAGS) -D_GNU_SOURCE -fpie -fno-builtin -fno-inline \
                 -fno-optimize-sibling-calls

# It uses SSE only where it must, so that a workload's own interrupt handlers can call the rest,
# and so that it runs on a KVM that emulates ring 0.
RUNTIME_WITH_SSE := $(addprefix runtime/,decimal.c math.c scan.c strtod.c variadic.c)

KERNEL_LINT_FLAGS  := --target=x86_64-linux-gnu $(filter-out -ffile-prefix-map%,$(KERNEL_FLAGS))
RUNTIME_LINT_FLAGS := --target=x86_64-linux-gnu $(filter-out -ffile-prefix-map%,$(RUNTIME_FLAGS))

objects = $(addprefix build/$(1)/,$(addsuffix .o,$(basename $(sort $(wildcard $(2))))))

KERNEL_OBJECTS  := $(call objects,kernel,boot/*.asm arch/x86/*.asm arch/x86/*.c drivers/*.c \
                     drivers/*/*.c kernel/*.c kernel/*/*.c kernel/*/*.asm lib/*.c)
RUNTIME_OBJECTS := $(call objects,runtime,runtime/*.c runtime/*.asm lib/format.c lib/number.c)

KIT := $(addprefix build/kit/,kernel.o runtime.o linker.ld include/nmiprof.h boot/grub.cfg)

all: $(KIT) build/nmiprof.elf

build/kernel/%.o: %.c
	$(call show,CC) $(CROSS)gcc $(KERNEL_FLAGS) $(WARNINGS) -MMD -MP -c -o $@ $<

build/runtime/%.o: %.c
	$(call show,CC) $(CROSS)gcc $(RUNTIME_FLAGS) -fno-tree-loop-distribute-patterns $(WARNINGS) \
	    $(if $(filter $<,$(RUNTIME_WITH_SSE)),,-mgeneral-regs-only) -Wno-missing-attributes -MMD -MP -c -o $@ $<

build/kernel/%.o: %.asm arch/x86/x86.inc
	$(call show,NASM) $(NASM) -f elf64 -Werror -o $@ $<

build/runtime/%.o: %.asm arch/x86/x86.inc
	$(call show,NASM) $(NASM) -f elf64 -Werror -o $@ $<

# One object, with libgcc's 128-bit division in it, that shows a workload only its interface.
build/kit/kernel.o: $(KERNEL_OBJECTS)
	$(call show,LD) $(CROSS)gcc $(KERNEL_FLAGS) -r -flinker-output=nolto-rel -flto-partition=one \
	    -nostdlib -o $@ $^ -lgcc && \
	    $(CROSS)objcopy --wildcard -G 'nmiprof_*' -G 'runtime_*' -G boot_entry $@

# Weak, so that a workload can replace any of it.
build/kit/runtime.o: $(RUNTIME_OBJECTS)
	$(call show,LD) $(CROSS)ld -r -o $@ $^ && \
	    $(CROSS)objcopy --wildcard -L 'format*' -L string_formatter -L 'parse_*' -L digit_value $@ && \
	    $(CROSS)objcopy --weaken $@

build/kit/%: %
	$(call show,CP) cp $< $@

build/nmiprof.elf: examples/primes.c build/nmiprof $(KIT)
	$(call show,IMAGE) NMIPROF_CACHE=build/cache build/nmiprof cc -O2 -mgeneral-regs-only \
	    $(COMMON) $(WARNINGS) $< -o $@

build/host/host/commands/cc.o build/sanitized/host/commands/cc.o: \
    HOST_FLAGS += -DTARGET_CC='"$(CROSS)gcc"'

# Each instruction of the NMI and of the drain is paid for with every sample. Neither is sampled,
# and link-time optimisation makes a single function of each one's usual path.
$(call objects,kernel,$(addprefix kernel/sample/,nmi.c rate.c record.c trace.c filter.c drain.c) \
    arch/x86/unwind_*.c arch/x86/stack_reader.c lib/samples.c): KERNEL_FLAGS += -fomit-frame-pointer -momit-leaf-frame-pointer -flto \
    -fno-align-loops -fno-align-jumps
