# SPDX-License-Identifier: GPL-2.0-only
# The static recorder, for a target that has no libraries.

STATIC_OBJECTS := $(patsubst %,$(B)/userspace/cli/%.o,static/main static/no_dlopen capture message \
	options output commands/doctor commands/record)
STATIC_LIBS = $(filter-out -lZydis,$(LIBS)) -lbz2

# The readers of HotSpot and V8 decode the machine's instructions. Debian has no static Zydis.
ifeq ($(COMPILER_CPU),x86_64)
STATIC_LIBS += $(or $(wildcard $(shell $(CC) -print-file-name=libZydis.a)), \
	$(shell tools/static-libraries $(CC) zydis)/lib/libZydis.a)
else
STATIC_OBJECTS += $(B)/userspace/arch/x86_64/no_decoder.o
endif

.PHONY: static static-musl

static: $(B)/static/tracedec ## build/static/tracedec: record and doctor, needing no library

static-musl: ## the same with musl, as build/musl/static/tracedec
	$(Q)+prefix=$$(tools/static-libraries musl-gcc) && $(MAKE) --no-print-directory B=$(B)/musl \
		CC=musl-gcc CPPFLAGS="-isystem $$prefix/include" LDFLAGS=-L$$prefix/lib static

$(B)/static/tracedec: $(STATIC_OBJECTS) $(B)/internal.a
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -static -s -o $@ $^ -Wl,--wrap=dlopen \
		-Wl,--start-group $(STATIC_LIBS) -Wl,--end-group

ifeq ($(SANITIZE),)
test-programs: static
endif

-include $(STATIC_OBJECTS:.o=.d)
