# SPDX-License-Identifier: GPL-2.0-only
# "make help" lists the targets. Tests, tools and packaging add theirs from */*.mk.

VERSION := 0.1.0
SOVERSION := 0

B ?= build$(if $(ARCH),/$(ARCH))$(if $(SANITIZE),/$(SANITIZE))
ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
OBJCOPY ?= $(CROSS_COMPILE)objcopy
CFLAGS ?= -O2 -g

comma := ,
WARNINGS := -Wall -Wextra -Werror -Wno-unused-parameter -Wmissing-prototypes -Wshadow -Wvla
# Under a sanitizer gcc loses track of what it has proved, and warns falsely.
FALSE_ALARMS := -Wno-maybe-uninitialized -Wno-format-truncation
SANITIZERS := $(subst address,address$(comma)undefined,$(SANITIZE))
ALL_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DTRACEDEC_VERSION='"$(VERSION)"' -Iinclude -Iuserspace -I$(B) \
	$(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread -fPIC -fno-semantic-interposition -ffunction-sections \
	-fdata-sections $(WARNINGS) \
	$(if $(SANITIZE),-fsanitize=$(SANITIZERS) -fno-sanitize-recover=all $(FALSE_ALARMS)) $(CFLAGS)
ALL_LDFLAGS = -Wl,--as-needed -Wl,--gc-sections $(LDFLAGS)
LIBS := -lbpf -ldw -lelf -lzstd -llzma -lz -lZydis -liberty -lunistring -lm
CLI_LIBS := -lncursesw -lresolv

# Alpine's compiler for armhf says "armv7".
COMPILER_CPU := $(patsubst armv%,arm,$(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null))))
SINGLE_STEP_CPUS := x86_64 aarch64
LEFT_OUT := userspace/validate/$(if $(filter $(SINGLE_STEP_CPUS),$(COMPILER_CPU)),no_single_step.c,step/%)

LIB_SOURCES := $(filter-out userspace/cli/% userspace/agent/% %/no_decoder.c $(LEFT_OUT), \
	$(wildcard userspace/*/*.c userspace/*/*/*.c))
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(B)/%.o)
CLI_OBJECTS := $(patsubst %.c,$(B)/%.o,$(wildcard userspace/cli/*.c userspace/cli/commands/*.c \
	userspace/agent/*.c userspace/agent/*/*.c))

Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-8s %s\n' $(1) $@)

.PHONY: all clean help
.DELETE_ON_ERROR:

all: $(B)/tracedec $(B)/libtracedec.a $(B)/libtracedec.so ## the program and the library

-include $(wildcard bpf/*.mk userspace/*/*.mk userspace/*/*/*.mk tests/*.mk tools/*.mk)

$(B)/%.o: %.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# Every function of the library, for the agent and the tests.
$(B)/internal.a: $(LIB_OBJECTS)
	$(call say,AR)
	$(Q)rm -f $@ && $(CROSS_COMPILE)ar rcsT $@ $^

# One object in which only the public names are global, so that no other can clash with a caller's.
$(B)/libtracedec.a: $(LIB_OBJECTS)
	$(call say,AR)
	$(Q)$(CROSS_COMPILE)ld -r --unique -o $(B)/libtracedec.o $^
	$(Q)$(OBJCOPY) --wildcard --keep-global-symbol='tracedec_*' $(B)/libtracedec.o
	$(Q)rm -f $@ && $(CROSS_COMPILE)ar rcs $@ $(B)/libtracedec.o

$(B)/libtracedec.so: $(LIB_OBJECTS) userspace/libtracedec.map
	$(call say,LD)
	$(Q)$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -shared -Wl,-soname,libtracedec.so.$(SOVERSION) \
		-Wl,--version-script=userspace/libtracedec.map -o $@.$(SOVERSION) $(LIB_OBJECTS) $(LIBS)
	$(Q)ln -sf libtracedec.so.$(SOVERSION) $@

$(B)/tracedec: $(CLI_OBJECTS) $(B)/internal.a
	$(call say,LD)
	$(Q)$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS) $(CLI_LIBS)

clean: ## remove what was built; downloads stay in the cache
	rm -rf build

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 20
	@echo
	@echo 'Variables: V=1, SANITIZE=address|thread, ARCH, CROSS_COMPILE, KDIR, PREFIX, DESTDIR'

-include $(LIB_OBJECTS:.o=.d) $(CLI_OBJECTS:.o=.d)
