# diff's gate and the exports, on real logs.
load ../host/logs

# profile NAME [FLAGS]: builds the benchmark over the previous build, and records it.
profile() {
    nmiprof cc -O2 -g "$PROGRAMS/gate.c" "${@:2}" -o bench.elf
    nmiprof record --deterministic -F 10000 --kernel bench.elf -o "$1"
}

@test "the gate fails on a 3% slowdown in one function and names it, but passes a rebuild" {
    profile old
    profile rebuilt -Wl,--build-id=md5 -falign-functions=128
    profile slow -DHOT=103
    nmiprof diff old rebuilt --fail-above 2
    nmiprof diff rebuilt old --fail-above 0
    run -1 nmiprof diff old slow --fail-above 2 --json
    equal "$(grep -o 'limit of 2%: [a-z]* grew' <<<"$output")" "limit of 2%: hot grew"
}
