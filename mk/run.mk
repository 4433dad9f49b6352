# make run: profiles the system's xz, a real Linux program, or on a host that is not x86-64 the
# stock image's example.

ifeq ($(shell uname -m),x86_64)
RUN_WORK := --call-graph cfi -- xz -c build/nmiprof
endif

.PHONY: run-ready
run-ready: all
	@mkdir -p build/run
	build/nmiprof record -o build/run/nmiprof.log $(RUN_WORK) >build/run/output
	build/nmiprof report -i build/run/nmiprof.log | sed 20q
	build/nmiprof export -i build/run/nmiprof.log --format flamegraph -o build/run/flamegraph.svg
	@echo "The flame graph is build/run/flamegraph.svg"
