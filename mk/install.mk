# make install [PREFIX=/usr/local] [DESTDIR=], and make deb.

PREFIX ?= /usr/local

build/nmiprof.1: packaging/man build/nmiprof
	$(call show,MAN) packaging/man build/nmiprof >$@

# Through the environment, so that the paths may hold any character.
install: export TARGET = $(DESTDIR)$(PREFIX)
install: all build/nmiprof.1
	@packaging/install "$$TARGET"

.PHONY: deb-ready
deb-ready: all build/nmiprof.1
	@packaging/deb

test-ready: build/nmiprof.1
