# SPDX-License-Identifier: GPL-2.0-only
# The targets that install what they need first. They build in a second make, since the first may
# have started before there was a compiler.

JOBS ?= $(shell nproc)
PARALLEL_MAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

.PHONY: demo bench bench-programs lint lint-flags

demo: ## profile a real program and show where its time went
	$(Q)tools/setup demo
	$(Q)$(MAKE) $(PARALLEL_MAKE_FLAGS) all
	$(Q)tools/demo $(B)

bench: ## measure beside perf and samply: BENCH='--quick decode'; see tools/bench --help
	$(Q)tools/setup bench
	$(Q)$(MAKE) $(PARALLEL_MAKE_FLAGS) bench-programs
	$(Q)tools/privileged tools/bench --build $(B) $(BENCH)

BENCH_PROGRAMS := $(patsubst %.c,$(B)/%,$(wildcard tests/bench/*.c))

bench-programs: all $(BENCH_PROGRAMS)

# The tests run a part of the benchmark, so that it keeps working.
test-programs: $(BENCH_PROGRAMS)

$(BENCH_PROGRAMS): %: %.o $(B)/internal.a
	$(call say,LD)
	$(Q)$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

-include $(BENCH_PROGRAMS:=.d)

lint: ## check the format, the layering and the types of all code
	$(Q)tools/setup lint
	$(Q)tools/lint; status=$$?; $(MAKE) --no-print-directory lint-kmod && exit $$status

# Builds the generated headers, and prints the flags with which clang-tidy reads a file.
lint-flags: harness $(BPF_OBJECTS:.o=.skel.h)
	$(info -std=gnu11 $(ALL_CPPFLAGS) -Itests -isystem $(HARNESS))
