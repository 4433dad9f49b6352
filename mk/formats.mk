# What the output formats need beside their C sources.

PPROF := build/generated/pprof.pb-c

$(PPROF).c $(PPROF).h &: host/output/pprof.proto
	$(call show,PROTO) protoc-c -I$(<D) --c_out=$(@D) $<

$(foreach kind,host sanitized fuzz,build/$(kind)/host/output/pprof.o): $(PPROF).h
$(foreach kind,host sanitized fuzz,build/$(kind)/host/output/html.o): $(wildcard host/output/page/*)
