# SPDX-License-Identifier: GPL-2.0-only
# The driver's kselftests, and the runs in guests that are too slow for CI.

SELFTEST_DIR := $(B)/tests/kmod/selftests
SELFTESTS := $(addprefix $(SELFTEST_DIR)/,counters device lifetime lists ring sched stacks targets)
SELFTEST_HELPERS := $(if $(filter x86_64,$(COMPILER_CPU)),$(SELFTEST_DIR)/spin32)

.PHONY: selftests lint-kmod test-debug-kernel test-nmi test-kernels test-arm64 test-armhf \
	test-riscv64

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

recording_tests = $(patsubst %,tests/recording/test_%.py,$(1))

# The others run on the host, or in a guest of their own choice.
GUEST_TESTS := $(call recording_tests,stacks system_wide thread_time kernel_probes) \
	tests/capture/watchdog/test_watchdog.py tests/kmod/test_module.py

test-debug-kernel: ## build a kernel with KASAN and lockdep, and run the guest tests on it
	$(Q)tools/setup debug-kernel
	$(Q)$(MAKE) $(PARALLEL_MAKE_FLAGS) all selftests
	$(Q)kernel=$$(tools/debug-kernel) && TRACEDEC_KERNELS=$$kernel TRACEDEC_BACKENDS='kmod perf' \
		$(PYTEST) $(or $(T),$(GUEST_TESTS) tests/validate/test_kernel_stacks.py -k 'not host')

test-nmi: all ## run the recording suite and validate in x86-64 guests that sample in NMIs
	$(Q)tools/setup test
	$(Q)TRACEDEC_NMI=1 $(PYTEST) $(or $(T),$(call recording_tests,stacks system_wide thread_time) \
		tests/validate/test_nmi.py)

# Kernels other than the usual two. 5.10 also stands for 5.15, which Debian does not have.
OTHER_KERNELS := 5.10 newest newest-rt

test-kernels: all selftests ## run the guest tests and validate on 5.10 and on the newest kernel, RT too
	$(Q)tools/setup test
	$(Q)for kernel in $(OTHER_KERNELS); do \
		KCFLAGS=-Werror $(MAKE) B=$(B)/$$kernel KDIR=$$(tools/fetch kernel $$kernel)/build module || exit; \
	done
	$(Q)TRACEDEC_KERNELS='$(OTHER_KERNELS)' $(PYTEST) $(or $(T),$(GUEST_TESTS) \
		tests/recording/test_extremes.py tests/validate/test_kernel_stacks.py -k 'not host')

# test_port(NAME in tools/setup, ARCH, triplet, tests)
define test_port
	$(Q)tools/setup $(1)
	$(Q)$(MAKE) $(PARALLEL_MAKE_FLAGS) ARCH=$(2) CROSS_COMPILE=$(3)- B=build/$(2) all selftests static \
		KDIR=$$(tools/fetch kernel 6.12 $(1))/build
	$(Q)TRACEDEC_ARCH=$(1) $(PYTEST) $(or $(T),$(4))
endef

PORT_TESTS := $(call recording_tests,stacks system_wide thread_time c_library extremes probe_arguments \
	static_recorder) tests/kmod/test_module.py

test-armhf: all ## cross-build for 32-bit ARM, and run the kselftests and the recording suite there
	$(call test_port,armhf,arm,arm-linux-gnueabihf,$(PORT_TESTS))

test-riscv64: all ## the same for RISC-V 64
	$(call test_port,riscv64,riscv,riscv64-linux-gnu,$(PORT_TESTS))

test-arm64: all ## the same for arm64, with the emulated PMU, and then with armhf programs
	$(call test_port,arm64,arm64,aarch64-linux-gnu,$(GUEST_TESTS) tests/capture/events/test_pmu.py \
		$(call recording_tests,signed_addresses static_recorder managed_guests))
ifndef T
	$(Q)tools/fetch sysroot armhf >/dev/null
	$(Q)TRACEDEC_ARCH=arm64 TRACEDEC_32_BIT=1 TRACEDEC_KERNELS=6.12 TRACEDEC_BACKENDS='kmod bpf perf' \
		$(PYTEST) $(call recording_tests,c_library)
endif
