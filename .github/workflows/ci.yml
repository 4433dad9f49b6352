name: CI

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      # The PMU model patches Debian 12's QEMU. The sanitizers need personality() and ptrace().
      image: debian:12
      options: --device /dev/kvm --security-opt seccomp=unconfined
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/pmu-model
          key: pmu-model-${{ hashFiles('tests/qemu/pmu-model/*') }}
      - run: .ci/run
