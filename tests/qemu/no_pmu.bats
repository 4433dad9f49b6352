#!/usr/bin/env bats
# stat, list, selftest and record on stock TCG, which has no PMU.
# shellcheck source=tests/qemu/workloads.bash
source "$BATS_TEST_DIRNAME/workloads.bash"

WHY="CPUID advertises no performance counters"

setup_file() {
    build_workloads
}

@test "on each CPU model the PMU is absent, the timer stands in, and -e cycles fails" {
    for cpu in qemu64 max EPYC Skylake-Client; do
        run -77 nmiprof selftest --accel tcg --cpu "$cpu"
        equal "${lines[-1]}" "# verdict: absent"
        run -0 nmiprof record --deterministic --cpu "$cpu" -F 100000 --kernel "$SHARES" -- 50
        contains "$output" "NMI timer (cpu-clock): $WHY"
        has_known_shares
        run -125 nmiprof record --accel tcg --cpu "$cpu" -e cycles
        contains "$output" "cannot sample cycles: $WHY"
    done
}

@test "prove and JUnit take an absent PMU as a skip, from a bare boot too" {
    run -77 nmiprof selftest --accel tcg --junit out.xml
    contains "$(xmllint --xpath 'string(//skipped/@message)' out.xml)" "$WHY"
    bare -kernel "$ROOT/build/nmiprof.elf" -append selftest
    run -0 prove --exec cat nmiprof.log
    contains "$output" "skipped: $WHY"
}

@test "a VM that does not start has no verdict" {
    run -1 nmiprof selftest --accel tcg --cpu no-such-cpu --junit out.xml
    contains "$output" "Bail out! QEMU ended"
    equal "$(xmllint --xpath 'count(//error)' out.xml)" 1
}

@test "list has the clock alone, and says why" {
    run -0 nmiprof list --accel tcg
    contains "$output" "# pmu: $WHY"
    equal "$(grep -v '^#' <<<"$output" | cut -d' ' -f1)" cpu-clock
}

@test "stat counts the clock and says why, on stderr" {
    run -0 --separate-stderr nmiprof stat --deterministic -r 2 --kernel "$SHARES" -- 20
    equal "$output" ""
    # shellcheck disable=SC2154 # run sets it
    contains "$stderr" "counting only cpu-clock: $WHY"
    contains "$stderr" "stats for 'shares.elf 20' (2 runs)"
    [[ $stderr =~ \ 20\.0[0-9]\ msec\ cpu-clock.*\(\ \+-\ \ 0\.00%\ \) ]]
}

@test "stat --json has standard output to itself, and a spread on a real clock" {
    nmiprof stat --accel tcg --json -r 3 >counts.json 2>errors
    equal "$(grep -c '^sieve' errors)" 3
    equal "$(jq -c '[.runs, .status, .events[0].name, .events[0].stddev > 0]' counts.json)" \
        '[3,0,"cpu-clock",true]'
}

@test "stat keeps what it counted before a timeout" {
    run -124 nmiprof stat --accel tcg --timeout 2 -r 5 -o counts --json --kernel "$SHARES" -- 100000000
    equal "$(jq -c '[.runs, .status, .events[0].value > 0]' counts)" '[1,124,true]'
}

@test "stat names what it cannot count, and leaves the old file whole" {
    echo old >counts
    run -1 nmiprof stat --accel tcg -o counts -e instructions
    equal "$output" "nmiprof: cannot count instructions: $WHY, and the legacy ones do not count"
    run -1 nmiprof stat --accel tcg -o counts -e cpu-clock:u
    contains "$output" "time is not split by mode"
    run -2 nmiprof stat -o counts -e cycles,no_such_event
    contains "$output" "unknown event 'no_such_event'"
    run -2 nmiprof stat -o counts -r 0
    equal "$(<counts)" old
}

@test "a vendor's name needs a PMU" {
    [[ $(uname -m) == x86_64 ]] || skip "libpfm4 has x86 events only on an x86 host"
    run -125 nmiprof record --accel tcg -e RETIRED_INSTRUCTIONS
    contains "$output" "$WHY"
}

@test "KVM with no PMU: absent" {
    : 2>/dev/null <>/dev/kvm || skip "/dev/kvm does not open"
    run nmiprof selftest --accel kvm
    ((status)) || skip "KVM has a PMU here"
    equal "$status ${lines[-1]}" "77 # verdict: absent"
}
