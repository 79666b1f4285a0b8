# SPDX-License-Identifier: GPL-2.0-only
# The driver's kselftests, and the runs in guests that are too slow for CI.

SELFTEST_DIR := $(B)/tests/kmod/selftests
SELFTESTS := $(addprefix $(SELFTEST_DIR)/,counters device lifetime lists ring sched stacks targets)
SELFTEST_HELPERS := $(if $(filter x86_64,$(COMPILER_CPU)),$(SELFTEST_DIR)/spin32)

.PHONY: selftests lint-kmod test-debug-kernel test-nmi test-arm64

selftests: $(SELFTESTS) $(SELFTEST_HELPERS)

test-programs: selftests

# Static and without sanitizers: they run in any guest, and play with their own stack pointers.
$(SELFTESTS): $(SELFTEST_DIR)/%: tests/kmod/selftests/%.c tests/kmod/selftests/reader.c \
		$(wildcard tests/kmod/selftests/*.h) include/uapi/tracecap.h | harness
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) -isystem $(HARNESS) -std=gnu11 -O1 -g -fno-omit-frame-pointer \
		$(WARNINGS) -Wno-sign-compare -Wno-missing-prototypes \
		-Wno-missing-field-initializers -static -pthread -o $@ $(filter %.c,$^)

$(SELFTEST_DIR)/spin32: tests/kmod/selftests/spin32.S
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) -m32 -nostdlib -static -o $@ $<

lint-kmod: ## check the module with checkpatch, kernel-doc, W=1 and sparse
	$(Q)tools/lint-kmod

# The others run on the host, or in a guest of their own choice.
GUEST_TESTS := $(patsubst %,tests/recording/test_%.py,stacks system_wide thread_time kernel_probes) \
	tests/capture/watchdog/test_watchdog.py tests/kmod/test_module.py

test-debug-kernel: ## build a kernel with KASAN and lockdep, and run the guest tests on it
	$(Q)tools/setup debug-kernel
	$(Q)$(MAKE) $(PARALLEL_MAKE_FLAGS) all selftests
	$(Q)kernel=$$(tools/debug-kernel) && TRACEDEC_KERNELS=$$kernel TRACEDEC_BACKENDS='kmod perf' \
		$(PYTEST) $(or $(T),$(GUEST_TESTS) tests/validate/test_kernel_stacks.py -k 'not host')

test-nmi: all ## run the recording suite and validate in x86-64 guests that sample in NMIs
	$(Q)tools/setup test
	$(Q)TRACEDEC_NMI=1 $(PYTEST) $(or $(T),$(patsubst %,tests/recording/test_%.py,stacks system_wide \
		thread_time) tests/validate/test_nmi.py)

ARM64 := ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-

# The guests of a machine with fewer tests: its name in tools/setup, its ARCH and its triplet.
define test_port
	$(Q)tools/setup $(1)
	$(Q)$(MAKE) $(PARALLEL_MAKE_FLAGS) ARCH=$(2) CROSS_COMPILE=$(3)- B=build/$(2) all
	$(Q)TRACEDEC_ARCH=$(1) $(PYTEST) $(or $(T),tests/recording/test_c_library.py)
endef

.PHONY: test-armhf test-riscv64

test-armhf: all ## cross-build for 32-bit ARM, and check stacks through the C library there
	$(call test_port,armhf,arm,arm-linux-gnueabihf)

test-riscv64: all ## the same for RISC-V 64
	$(call test_port,riscv64,riscv,riscv64-linux-gnu)

test-arm64: all ## cross-build for arm64, and run the guest tests there with the emulated PMU
	$(Q)tools/setup arm64
	$(Q)$(MAKE) $(PARALLEL_MAKE_FLAGS) $(ARM64) B=build/arm64 all selftests static \
		KDIR=$$(tools/fetch kernel 6.1 arm64)/build
	$(Q)TRACEDEC_ARCH=arm64 $(PYTEST) \
		$(or $(T),tests/recording/test_signed_addresses.py tests/capture/events/test_pmu.py $(GUEST_TESTS))
