#!/usr/bin/env bats
# nmiprof as it is installed: by an ordinary user, in an awkward folder, with no checkout in sight.
# shellcheck source=tests/helpers.bash
source "$BATS_TEST_DIRNAME/../helpers.bash"

setup() {
    # The test's own folder is closed to other users.
    base=$(mktemp -d)
    HERE="$base/a b, c"
    mkdir -m777 "$HERE"
    chmod 755 "$base"
    cd "$HERE" || return
}

teardown() {
    rm -rf "$base"
}

# As root, it hides the checkout under an empty mount and becomes nobody.
as_a_user() {
    local clean=(timeout 200 env -i PATH=/usr/bin:/bin HOME="$HERE" TMPDIR="$HERE")
    if ((EUID != 0)); then
        "${clean[@]}" "$@"
    elif unshare -m true 2>/dev/null; then
        # shellcheck disable=SC2016 # the inner shell expands these
        unshare -m sh -c 'mount -t tmpfs none "$0" && exec "$@"' "$ROOT" \
            setpriv --reuid=65534 --regid=65534 --clear-groups "${clean[@]}" "$@"
    else
        setpriv --reuid=65534 --regid=65534 --clear-groups "${clean[@]}" "$@"
    fi
}

# works PREFIX
works() {
    local command=$1/bin/nmiprof
    as_a_user "$command" cc -O2 -g "$1/share/doc/nmiprof/examples/primes.c" -o "my, own.elf"
    as_a_user "$command" record --kernel "my, own.elf" -- 30
    contains "$(as_a_user "$command" report)" by_sieve
    as_a_user "$command" record --dry-run >qemu-command
    contains "$(cat qemu-command)" "$1/lib/nmiprof/nmiprof.elf"
    [[ $(as_a_user "$command" --version) =~ ^nmiprof\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
}

@test "make install, with PREFIX and DESTDIR" {
    make -s -C "$ROOT" install PREFIX=/opt/nmi DESTDIR="$HERE/stage d"
    works "$HERE/stage d/opt/nmi"
}

@test "the Debian package" {
    package=$("$ROOT/packaging/deb" .)
    contains "$(dpkg-deb --field "$package" Depends)" libdw1
    dpkg-deb --extract "$package" root
    works "$HERE/root/usr"
}

@test "the man page is well formed, and has every verb" {
    run -0 --separate-stderr env MANWIDTH=120 man --warnings -l "$ROOT/build/nmiprof.1"
    equal "${stderr-}" ""
    for verb in cc record stat selftest list info report script annotate export inject merge diff archive iso; do
        contains "$output" "nmiprof $verb"
    done
}

@test "bash completes verbs, options and their values" {
    # shellcheck source=packaging/completion.bash
    source "$ROOT/packaging/completion.bash"
    completes() {
        COMP_WORDS=("$NMIPROF" "${@:2}") COMP_CWORD=$(($# - 1))
        _nmiprof "$NMIPROF" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        equal "${COMPREPLY[*]}" "$1"
    }
    completes "record report" re
    completes --deterministic record --det
    completes cfi record --call-graph c
    completes "" record -- ls --det
}
