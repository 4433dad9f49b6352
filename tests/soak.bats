#!/usr/bin/env bats
# make soak
# shellcheck source=tests/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

NMIPROF_TEST_TIMEOUT=3000

@test "10 million samples on 4 CPUs, under a rain of stray NMIs, add up exactly" {
    mkfifo monitor.in
    ln -s /dev/null monitor.out
    exec {monitor}<>monitor.in
    while sleep 0.01; do echo nmi; done 1>&"$monitor" 3>&- &
    rain=$!

    # Each of 4 threads runs 2,500,000 periods of 2,000 instructions.
    run nmiprof record --qemu "$("$ROOT/tests/qemu/pmu-model/build")" --cpu max,x-pmu=intel-v2 --smp 4 \
        --deterministic --qemu-arg -monitor --qemu-arg pipe:monitor -e instructions:u -c 2000 --no-dither \
        -- "$ROOT/build/bench/loop" 2500000000 4
    kill "$rain"
    equal "$status" 0

    nmiprof info --json >info.json
    jq -r '"# \(.samples) samples, \(.stray_nmis) stray NMIs"' info.json >&3
    equal "$(jq -c '[.received - .samples, .lost, .invalid, .damaged_lines, .throttles, .complete]' info.json)" \
        "[0,0,0,0,0,true]"
    between "$(jq .stray_nmis info.json)" 1000 100000000
    # Wherever a thread's first period began, its loop spans the same number of ends.
    equal "$(nmiprof report --json | jq '.events[0].rows[] | select(.sym == "level16").samples')" 10000000
}
