# SPDX-License-Identifier: GPL-2.0-only
# The module, and builds for another machine:
#   make ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- [KDIR=...] [SYSROOT=...]

.PHONY: module sysroot

# The name, the ARCH and the triplet of the architecture that has the given word as one of them.
ARCHITECTURES := tools/guest/architectures
architecture = $(shell awk -v word='$(1)' '!/^\043/ && \
	($$1 == word || $$2 == word || index($$3, word "-") == 1) { print $$1, $$2, $$3 }' $(ARCHITECTURES))
supported = $(shell awk '!/^\043/ { print $$2 }' $(ARCHITECTURES))

# The kernel's build also takes "x86".
TARGET := $(call architecture,$(or $(ARCH:x86=x86_64),$(COMPILER_CPU)))
TARGET_NAME := $(word 1,$(TARGET))

ifeq ($(TARGET),)
ifneq ($(ARCH)$(COMPILER_CPU),)
$(error $(or $(ARCH),$(COMPILER_CPU)) is not supported; ARCH is one of $(supported))
endif
else ifneq ($(and $(ARCH),$(filter-out clean help,$(or $(MAKECMDGOALS),all))),)
ifeq ($(COMPILER_CPU),)
$(error $(CC) is missing; "tools/setup $(TARGET_NAME)" installs $(word 3,$(TARGET))-gcc)
else ifneq ($(call architecture,$(COMPILER_CPU)),$(TARGET))
$(error $(CC) compiles for $(COMPILER_CPU), not $(ARCH); give CROSS_COMPILE=$(word 3,$(TARGET))-)
endif
endif

# Debian's libraries, unless the caller names others. An empty SYSROOT means the compiler's.
ifeq ($(origin SYSROOT)$(if $(and $(ARCH),$(CROSS_COMPILE)),-cross),undefined-cross)
SYSROOT := $(shell tools/fetch --path sysroot $(TARGET_NAME))
$(LIB_OBJECTS) $(CLI_OBJECTS): | sysroot
# Debian 13's libc.a needs its own crt1.o, and has relocations on which binutils 2.40 crashes.
ifeq ($(TARGET_NAME),riscv64)
$(B)/static/tracedec: private ALL_LDFLAGS += -B$(shell tools/fetch linker riscv64) \
	-B$(SYSROOT_LIBRARIES)
endif
endif

sysroot:
	$(Q)tools/fetch sysroot $(TARGET_NAME) >/dev/null

ifneq ($(SYSROOT),)
SYSROOT_LIBRARIES := $(SYSROOT)/usr/lib/$(shell $(CC) -print-multiarch)
ALL_CPPFLAGS += --sysroot=$(SYSROOT)
ALL_LDFLAGS += --sysroot=$(SYSROOT) -L$(SYSROOT_LIBRARIES) -Wl,-rpath-link=$(SYSROOT_LIBRARIES)
endif

ifneq ($(findstring musl,$(CC) $(shell $(CC) -dumpmachine 2>/dev/null)),)
ALL_CPPFLAGS += -include userspace/base/musl.h
endif

# GCC before 13 calls libatomic for atomic bytes on RISC-V, and a target may not have that library.
ifeq ($(COMPILER_CPU),riscv64)
LIBS += -l:libatomic.a
endif

ifdef KDIR
all: module
endif

# kbuild writes beside the sources, so it is given a directory of links. CC and CFLAGS stay ours.
module: ## build tracecap.ko in build/kmod, against KDIR or the running kernel's headers
	@mkdir -p $(B)/kmod
	$(Q)ln -sfr $(filter-out %.mod.c %/kernel_features.h,$(wildcard kmod/*.[ch])) kmod/Kbuild kmod/Makefile \
		include/uapi/tracecap.h $(B)/kmod
	$(Q)$(MAKE) --no-print-directory -C $(B)/kmod MAKEOVERRIDES= \
		$(if $(KDIR),KDIR=$(abspath $(KDIR))) \
		$(if $(CROSS_COMPILE),ARCH=$(word 2,$(TARGET)) CROSS_COMPILE=$(CROSS_COMPILE))
