#!/usr/bin/env bats
# Evidence for the ring beyond its unit tests: a model check, and two threads under TSan.
# shellcheck source=tests/helpers.bash
source "$BATS_TEST_DIRNAME/../helpers.bash"

# Prints the number of errors that an exhaustive search finds.
model_check() {
    spin "$@" -a "$ROOT/tests/ring/ring.pml" >&2
    cc -DSAFETY -w -o pan pan.c
    ./pan -m100000 -w20 >result || true
    ! grep -E 'too small|out of memory' result >&2 || return 1
    sed -n 's/.*errors: //p' result
}

@test "spin finds no interleaving that tears, loses or misattributes a record" {
    equal "$(model_check)" 0
}

@test "and it finds each fault that is put in" {
    for bug in NO_ROOM_CHECK REMEMBER_BEFORE_COMMIT PUBLISH_FIRST RELEASE_FIRST; do
        equal "$bug $(model_check "-DBUG_$bug")" "$bug 1"
    done
}

@test "two threads share the ring with no race, by way of the scratch record and in place" {
    for words in 512 8192; do
        # TSan's shadow memory does not fit every kernel's address randomisation.
        run -0 setarch -R "$ROOT/build/ring-stress" "$words"
        contains "$output" "0 wrong, 0 unaccounted, "
        between "$(cut -d' ' -f5 <<<"$output")" 1000 300000
    done
}
