# SPDX-License-Identifier: GPL-2.0-only
# The static recorder, for a target that has no libraries.

STATIC_OBJECTS := $(patsubst %,$(B)/userspace/cli/%.o,static/main capture message options output \
	commands/doctor commands/record)

# Named by what is linked, but never called by a recorder: the table of a machine names the
# instruction decoder, of which distributions have no static build, and libdw its bzip2 reader, and the
# debuginfod client dlopen().
STATIC_UNUSED := ZydisDecoderInit ZydisDecoderDecodeFull ZydisRegisterGetLargestEnclosing \
	BZ2_bzDecompressInit BZ2_bzDecompress BZ2_bzDecompressEnd __wrap_dlopen

.PHONY: static

static: $(B)/static/tracedec ## build/static/tracedec: record and doctor, needing no library

$(B)/userspace/cli/static/trees.a: %.a: %.o
	$(call say,AR)
	$(Q)$(CROSS_COMPILE)ar rcs $@ $<

$(B)/static/tracedec: $(STATIC_OBJECTS) $(B)/internal.a $(B)/userspace/cli/static/trees.a
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -static -s -o $@ $(filter-out %/trees.a,$^) \
		-Wl,--wrap=dlopen $(STATIC_UNUSED:%=-Wl,--defsym=%=abort) \
		-Wl,--start-group $(filter-out -lZydis,$(LIBS)) -Wl,--end-group $(filter %/trees.a,$^)

ifeq ($(SANITIZE),)
test-programs: static
endif

-include $(B)/userspace/cli/static/main.d
