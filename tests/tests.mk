# SPDX-License-Identifier: GPL-2.0-only
# pytest runs every test, the C ones too (tests/conftest.py). A fragment whose tests need something
# built adds it as a prerequisite of test-programs.

UNIT_TESTS := $(patsubst %.c,$(B)/%,$(wildcard tests/*/test_*.c tests/*/*/test_*.c))
# Programs that Python tests run, and that are linked with all of the library.
TEST_DRIVERS := $(addprefix $(B)/tests/,image/probe session/failing_allocator validate/step/oracle)
HARNESS = $(shell tools/fetch --path devtools)/include
PYTEST = TRACEDEC_BUILD=$(B) PYTHONDONTWRITEBYTECODE=1 tools/privileged /usr/bin/python3 -m pytest

.PHONY: test check test-programs race-checked harness

test: ## install what the tests need, build them and run them all
	$(Q)tools/setup test
	$(Q)$(MAKE) $(PARALLEL_MAKE_FLAGS) test-programs
	$(Q)$(PYTEST) -n $(JOBS) --dist loadfile $(or $(T),tests)

check: all $(UNIT_TESTS) $(TEST_DRIVERS) ## run tests without installing anything: T='tests/cli/test_x.py -k name'
	$(Q)$(PYTEST) $(or $(T),tests)

test-programs: all $(UNIT_TESTS) $(TEST_DRIVERS) race-checked

# Little optimisation keeps this second build short, and hides no access from the sanitizer.
race-checked:
	$(Q)$(MAKE) --no-print-directory B=$(B)/thread SANITIZE=thread CFLAGS='-O1 -g1' \
		$(B)/thread/tracedec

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

$(UNIT_TESTS) $(TEST_DRIVERS): %: %.o $(B)/internal.a
	$(call say,LD)
	$(Q)$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

-include $(UNIT_TESTS:=.d) $(TEST_DRIVERS:=.d)
