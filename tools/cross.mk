# SPDX-License-Identifier: GPL-2.0-only
# The module, and builds for another machine:
#   make ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- [KDIR=...] [SYSROOT=...]

.PHONY: module sysroot

# Debian's arm64 libraries, unless the caller names others. An empty SYSROOT means the compiler's.
ifeq ($(origin SYSROOT)-$(ARCH)-$(if $(CROSS_COMPILE),cross),undefined-arm64-cross)
SYSROOT := $(shell tools/fetch --path sysroot arm64)
$(LIB_OBJECTS) $(CLI_OBJECTS): | sysroot
endif

sysroot:
	$(Q)tools/fetch sysroot arm64 >/dev/null

ifneq ($(SYSROOT),)
SYSROOT_LIBRARIES := $(SYSROOT)/usr/lib/$(shell $(CC) -print-multiarch)
ALL_CPPFLAGS += --sysroot=$(SYSROOT)
ALL_LDFLAGS += --sysroot=$(SYSROOT) -L$(SYSROOT_LIBRARIES) -Wl,-rpath-link=$(SYSROOT_LIBRARIES)
endif

ifdef KDIR
all: module
endif

# kbuild writes beside the sources, so it is given a directory of links. CC and CFLAGS stay ours.
module: ## build tracecap.ko in build/kmod, against KDIR or the running kernel's headers
	@mkdir -p $(B)/kmod
	$(Q)ln -sfr $(filter-out %.mod.c,$(wildcard kmod/*.[ch])) kmod/Kbuild kmod/Makefile \
		include/uapi/tracecap.h $(B)/kmod
	$(Q)$(MAKE) --no-print-directory -C $(B)/kmod MAKEOVERRIDES= \
		$(if $(KDIR),KDIR=$(abspath $(KDIR))) \
		$(if $(CROSS_COMPILE),ARCH=$(ARCH) CROSS_COMPILE=$(CROSS_COMPILE))
