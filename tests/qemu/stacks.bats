#!/usr/bin/env bats
# True stacks, at every instruction of workloads/shapes.c.
# shellcheck source=tests/qemu/workloads.bash
source "$BATS_TEST_DIRNAME/workloads.bash"

TARGET=--target=x86_64-linux-gnu

# Prints each folded stack under x that is not the one that its names spell out. Below x_libc
# there may be anything of the C library's.
wrong_stacks() {
    nmiprof export --format folded | awk '{
        count = split($1, frame, ";")
        for (last = count; last && frame[last] !~ /^x(_|$)/; last--)
            ;
        if (!last) {
            if ($1 ~ /(^|main;)[^;]*(strlen|memset)[^;]*$/)
                print
            next
        }
        expected = name = frame[last]
        while (sub(/_[a-z]+$/, "", name))
            expected = name ";" expected
        if (!index($1, "main;" expected) || (last < count && frame[last] != "x_libc"))
            print
        if (frame[last] == "x_libc" && last < count)
            in_libc += $2
    } END { if (!in_libc) print "no sample in the C library" }'
}

# Prints each instruction of those functions, padding apart, that no sample landed on.
missed_instructions() {
    nmiprof script | awk '/cpu-clock/ { getline; print $1 }' | sort -u >sampled
    "${TARGET_CC%gcc}objdump" -d --no-show-raw-insn "$1" | awk '
        />:$/ { ours = $2 ~ /^<x(_.*)?>/; next }
        ours && NF > 1 && !/nop|xchg +%ax,%ax|int3/ { sub(/:/, "", $1); print $1 }' | sort >all
    (($(wc -l <all) > 100)) || echo "the disassembly is missing"
    comm -23 all sampled
}

# check PROGRAM METHOD WORK...: some 25 samples on each instruction.
check() {
    nmiprof record --deterministic -c 2003 --call-graph "$2" "${@:3}" 120000
    equal "$(wrong_stacks)" ""
    equal "$(missed_instructions "$1")" ""
}

frame_pointers() {
    [[ $1 == fp ]] && echo -fno-omit-frame-pointer || echo -fomit-frame-pointer
}

in_ring_0() {
    for level in -O0 -O2 -Os; do
        NMIPROF_CC=$2 nmiprof cc "${@:3}" "$level" "$(frame_pointers "$1")" "$WORKLOADS/shapes.c" -o shapes.elf
        check shapes.elf "$1" --kernel shapes.elf --
    done
}

in_ring_3() {
    for level in -O0 -O2 -Os; do
        "${@:2}" "$level" "$(frame_pointers "$1")" -no-pie "$WORKLOADS/shapes.c" -o shapes
        check shapes "$1" -- ./shapes
    done
}

@test "fp, gcc, ring 0" {
    in_ring_0 fp "$TARGET_CC"
}

@test "fp, clang, ring 0" {
    in_ring_0 fp clang "$TARGET"
}

@test "cfi, gcc, ring 0" {
    in_ring_0 cfi "$TARGET_CC"
}

@test "cfi, clang, ring 0" {
    in_ring_0 cfi clang "$TARGET"
}

@test "fp, gcc, Linux" {
    in_ring_3 fp "$TARGET_CC"
}

@test "fp, clang and lld, Linux" {
    in_ring_3 fp clang "$TARGET" -fuse-ld=lld -momit-leaf-frame-pointer
}

@test "cfi, gcc, Linux" {
    in_ring_3 cfi "$TARGET_CC"
}

@test "cfi, clang and lld, Linux" {
    in_ring_3 cfi clang "$TARGET" -fuse-ld=lld
}

@test "fp needs nothing from the host: a bare boot's stacks are right too" {
    nmiprof cc -O2 "$WORKLOADS/shapes.c" -o shapes.elf
    bare -icount shift=0 -kernel shapes.elf -append "period=2003 -- 50000"
    equal "$(wrong_stacks)" ""
}
