# What the output formats need beside their C sources.

PPROF := build/generated/pprof.pb-c

$(PPROF).c $(PPROF).h &: host/output/pprof.proto
	$(call show,PROTO) protoc-c -I$(<D) --c_out=$(@D) $<

build/host/host/output/pprof.o build/sanitized/host/output/pprof.o: $(PPROF).h
build/host/host/output/html.o build/sanitized/host/output/html.o: $(wildcard host/output/page/*)
