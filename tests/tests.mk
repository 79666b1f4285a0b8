# SPDX-License-Identifier: GPL-2.0-only
# pytest runs every test, the C ones too (tests/conftest.py). A fragment whose tests need something
# built adds it as a prerequisite of test-programs.

UNIT_TESTS := $(patsubst %.c,$(B)/%,$(wildcard tests/*/test_*.c tests/*/*/test_*.c))
# Programs that Python tests run, and that are linked with all of the library.
TEST_DRIVERS := $(addprefix $(B)/tests/,arch/decode image/probe session/failing_allocator validate/step/oracle)
HARNESS = $(shell tools/fetch --path devtools)/include
PYTEST_ON = TRACEDEC_BUILD=$(1) PYTHONDONTWRITEBYTECODE=1 tools/privileged \
	/usr/bin/python3 -m pytest
PYTEST = $(call PYTEST_ON,$(B))
XDIST = -n $(JOBS) --dist loadfile

# "make test" runs the C tests only under ASan and UBSan, and these both with and without.
UNIT_SOURCES := $(UNIT_TESTS:$(B)/%=%.c)
SANITIZED_TESTS := $(addprefix tests/,cli capture/test_record.py image/elf image/rules \
	image/symbols import/perf_data import/perf_script import/test_corpus.py output/report pack \
	session/test_out_of_memory.py trace/tdc/test_file.py)
# A low optimisation level keeps the extra builds short, and hides no access from a sanitizer.
SANITIZED_MAKE = $(MAKE) --no-print-directory B=$(B)/$(1) SANITIZE=$(1) CFLAGS='-O1 -g1'
TOTALS = $(B)/test-totals
TEST_OPTIONS = $(XDIST) --totals=$(TOTALS) -m 'not slow and not runtimes'

SLOW_TARGETS := test-slow test-runtimes test-nmi test-kernels test-arm64 test-armhf test-riscv64 \
	test-debug-kernel test-packages

.PHONY: test test-all test-slow test-runtimes check test-setup unit-programs test-programs \
	address-checked race-checked harness

test: test-setup ## install what the tests need, build them, and run all but the slow targets
ifdef T
	$(Q)$(PYTEST) $(XDIST) $(T)
else
	$(Q)rm -f $(TOTALS); status=0; \
	$(call PYTEST_ON,$(B)/address) $(TEST_OPTIONS) $(UNIT_SOURCES) $(SANITIZED_TESTS) || \
		status=1; \
	$(PYTEST) $(TEST_OPTIONS) --ignore-glob '*.c' tests && exit $$status
endif

check: unit-programs ## run the quick tier, or T='tests/cli/test_x.py -k name'; installs nothing
	$(Q)$(if $(T),$(PYTEST) $(T),$(PYTEST) $(XDIST) -m quick tests)

test-slow: test-setup ## run the tests marked "slow": more kernels, back ends and binaries
	$(Q)$(PYTEST) $(XDIST) -m slow $(or $(T),tests)

test-runtimes: test-setup ## run the tests marked "runtimes": more versions of each runtime
	$(Q)tools/setup runtimes
	$(Q)$(PYTEST) $(XDIST) -m runtimes $(or $(T),tests)

test-all: ## run test and every other test- target; it takes about two hours
	$(Q)failed=; for target in test $(SLOW_TARGETS); do \
		$(MAKE) --no-print-directory $$target || failed="$$failed $$target"; \
	done; [ -z "$$failed" ] || { echo "these targets failed:$$failed" >&2; exit 1; }

test-setup:
	$(Q)tools/setup test
	$(Q)$(MAKE) $(PARALLEL_MAKE_FLAGS) test-programs

unit-programs: all $(UNIT_TESTS) $(TEST_DRIVERS)

test-programs: unit-programs address-checked race-checked

address-checked: harness
	$(Q)+$(call SANITIZED_MAKE,address) unit-programs

race-checked: harness
	$(Q)+$(call SANITIZED_MAKE,thread) $(B)/thread/tracedec $(B)/thread/tests/session/test_live

harness:
	$(Q)tools/fetch devtools >/dev/null

$(B)/tests/%.o: ALL_CPPFLAGS += -Itests
$(UNIT_TESTS:=.o): ALL_CPPFLAGS += -isystem $(HARNESS)
$(UNIT_TESTS:=.o): ALL_CFLAGS += -Wno-sign-compare -Wno-missing-prototypes \
	-Wno-missing-field-initializers
$(UNIT_TESTS:=.o): | harness

ALLOCATOR_FUNCTIONS := malloc calloc realloc reallocarray aligned_alloc strdup strndup asprintf free
$(B)/tests/session/failing_allocator: ALL_LDFLAGS += $(ALLOCATOR_FUNCTIONS:%=-Wl,--wrap=%)

# The soak and the tests of live sessions profile this program.
$(B)/tests/bench/churn: tests/workloads/churn.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) -O2 -g -pthread -o $@ $<

$(B)/tests/bench/soak $(B)/tests/session/test_live: | $(B)/tests/bench/churn

$(B)/tests/agent/test_service: $(B)/userspace/agent/service.o

$(UNIT_TESTS) $(TEST_DRIVERS): %: %.o $(B)/internal.a
	$(call say,LD)
	$(Q)$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

-include $(UNIT_TESTS:=.d) $(TEST_DRIVERS:=.d)
