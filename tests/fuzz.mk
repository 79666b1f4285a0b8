# SPDX-License-Identifier: GPL-2.0-only
# Each tests/fuzz/NAME.c is a libFuzzer target. tools/fuzz runs them, and says where seeds come from.

FUZZ_NAMES := $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/*.c))
FUZZ_CC ?= clang
FUZZ_CFLAGS := -std=gnu11 -pthread -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all \
	-ffunction-sections -fdata-sections -DSTEP_CACHE_SIZE=8
# Unlike gcc, clang warns of a min() within a min(), and of more initializers that omit members.
FUZZ_WARNINGS = $(WARNINGS) -Wno-shadow -Wno-missing-field-initializers

# The BPF back end and the HTML page need generated files, and parse nothing.
FUZZ_SOURCES := $(shell grep -LE 'skel\.h|^PAGE_TEMPLATE' $(LIB_SOURCES))
FUZZ_OBJECTS := $(FUZZ_SOURCES:%.c=build/fuzz/%.o)
FUZZERS := $(FUZZ_NAMES:%=build/fuzz/%)

.PHONY: fuzz fuzzers

fuzz: fuzzers ## fuzz each parser for ten minutes: FUZZ='--seconds 60 tdc'; see tools/fuzz --help
	$(Q)tools/fuzz $(FUZZ)

fuzzers: $(FUZZERS)

ifeq ($(SANITIZE)$(ARCH),)
test-programs: fuzzers
endif

build/fuzz/%.o: %.c
	$(call say,FUZZ)
	@mkdir -p $(@D)
	$(Q)$(FUZZ_CC) $(ALL_CPPFLAGS) -Itests $(FUZZ_CFLAGS) $(FUZZ_WARNINGS) \
		-fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

build/fuzz/internal.a: $(FUZZ_OBJECTS)
	$(call say,AR)
	$(Q)rm -f $@ && ar rcsT $@ $^

$(FUZZERS): build/fuzz/%: build/fuzz/tests/fuzz/%.o build/fuzz/internal.a
	$(call say,LD)
	$(Q)$(FUZZ_CC) $(FUZZ_CFLAGS) -fsanitize=fuzzer $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

-include $(FUZZ_OBJECTS:.o=.d) $(FUZZ_NAMES:%=build/fuzz/tests/fuzz/%.d)
