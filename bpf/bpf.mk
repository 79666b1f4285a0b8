# SPDX-License-Identifier: GPL-2.0-only
# The BPF programs, and the skeletons through which the library carries them.

CLANG ?= clang
BPFTOOL ?= $(or $(shell PATH="$$PATH:/usr/sbin:/sbin"; command -v bpftool),bpftool)

# A recorder for 32-bit ARM can use BPF only under an arm64 kernel.
BPF_MACHINE = $(COMPILER_CPU:arm=aarch64)

# The few system headers that they include are the same on every 64-bit machine.
BPF_FLAGS = -target bpf -mcpu=v3 -O2 -g -std=gnu11 $(WARNINGS) -Wno-missing-prototypes -Iinclude \
	-DARCH_HEADER='"arch/$(BPF_MACHINE).h"' \
	-idirafter /usr/include/$(shell $(CLANG) -print-multiarch 2>/dev/null || gcc -print-multiarch) \
	-fdebug-prefix-map=$(CURDIR)=.

BPF_OBJECTS := $(patsubst %.bpf.c,$(B)/%.o,$(wildcard bpf/*.bpf.c))

# Linking drops the DWARF, and keeps the BTF.
$(BPF_OBJECTS): $(B)/%.o: %.bpf.c $(wildcard bpf/*.h bpf/arch/*.h kmod/*.h) include/uapi/tracecap.h
	$(call say,BPF)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) -c -o $(@:.o=.bpf.o) $<
	$(Q)$(BPFTOOL) gen object $@ $(@:.o=.bpf.o)

$(BPF_OBJECTS:.o=.skel.h): $(B)/bpf/%.skel.h: $(B)/bpf/%.o
	$(call say,GEN)
	$(Q)$(BPFTOOL) gen skeleton $< name $*_bpf > $@

$(B)/userspace/capture/backend/bpf.o: $(B)/bpf/tracecap.skel.h
$(B)/userspace/capture/backend/bpf_usercopy.o: $(B)/bpf/usercopy.skel.h
$(B)/userspace/capture/assets/kernel_lookup.o: $(B)/bpf/lookup.skel.h
