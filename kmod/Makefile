# SPDX-License-Identifier: GPL-2.0-only
# make [KDIR=kernel build directory] [ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-]

KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: modules modules_install clean

modules modules_install clean:
	@test -e '$(KDIR)/Makefile' || { \
		echo 'no kernel headers in $(KDIR); install them, or name their directory with KDIR=' >&2; \
		exit 1; }
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' $@
