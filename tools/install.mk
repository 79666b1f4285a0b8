# SPDX-License-Identifier: GPL-2.0-only
# Installing, and Debian packages. The module has its own Makefile, in kmod/.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share

PUBLIC_HEADERS := $(wildcard include/tracedec/*.h)
MANUAL := $(wildcard Documentation/*.md)
MODULE_SOURCES := $(filter-out %.mod.c,$(wildcard kmod/*.[ch] kmod/Kbuild kmod/Makefile)) \
	include/uapi/tracecap.h

# $(call fill,TEMPLATE,DESTINATION)
fill = sed -e 's|@VERSION@|$(VERSION)|' -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBS@|$(LIBS)|' \
	-e 's|@BINDIR@|$(BINDIR)|' \
	-e 's|@LIBDIR@|$(subst $(PREFIX)/,$${prefix}/,$(LIBDIR))|' \
	-e 's|@INCLUDEDIR@|$(subst $(PREFIX)/,$${prefix}/,$(INCLUDEDIR))|' $(1) | \
	install -Dm 644 /dev/stdin "$(DESTDIR)$(2)"

# The loader finds a library in /usr/local/lib only through its cache.
refresh_loader = if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ] && \
	grep -qsxrF "$(LIBDIR)" /etc/ld.so.conf /etc/ld.so.conf.d; then /sbin/ldconfig; fi

.PHONY: install uninstall install-dkms install-agent deb test-packages

install: all ## install the program, the library and the manual under PREFIX (/usr/local)
	$(Q)install -Dm 755 -t "$(DESTDIR)$(BINDIR)" $(B)/tracedec
	$(Q)install -Dm 644 -t "$(DESTDIR)$(LIBDIR)" $(B)/libtracedec.a $(B)/libtracedec.so.$(SOVERSION)
	$(Q)ln -sf libtracedec.so.$(SOVERSION) "$(DESTDIR)$(LIBDIR)/libtracedec.so"
	$(Q)install -Dm 644 -t "$(DESTDIR)$(INCLUDEDIR)/tracedec" $(PUBLIC_HEADERS)
	$(Q)$(call fill,tools/packaging/tracedec.pc.in,$(LIBDIR)/pkgconfig/tracedec.pc)
	$(Q)$(call fill,Documentation/tracedec.1,$(DATADIR)/man/man1/tracedec.1)
	$(Q)install -Dm 644 tools/packaging/tracedec.bash \
		"$(DESTDIR)$(DATADIR)/bash-completion/completions/tracedec"
	$(Q)install -Dm 644 -t "$(DESTDIR)$(DATADIR)/doc/tracedec" $(MANUAL)
	$(Q)$(refresh_loader)

uninstall: ## remove what install put under PREFIX
	$(Q)rm -f "$(DESTDIR)$(BINDIR)/tracedec" \
		$(foreach file,libtracedec.a libtracedec.so libtracedec.so.$(SOVERSION) \
			pkgconfig/tracedec.pc,"$(DESTDIR)$(LIBDIR)/$(file)") \
		$(foreach file,$(notdir $(PUBLIC_HEADERS)),"$(DESTDIR)$(INCLUDEDIR)/tracedec/$(file)") \
		$(foreach file,man/man1/tracedec.1 bash-completion/completions/tracedec \
			$(MANUAL:Documentation/%=doc/tracedec/%),"$(DESTDIR)$(DATADIR)/$(file)")
	$(Q)for directory in "$(DESTDIR)$(INCLUDEDIR)/tracedec" "$(DESTDIR)$(DATADIR)/doc/tracedec"; do \
		[ ! -d "$$directory" ] || rmdir --ignore-fail-on-non-empty "$$directory"; done
	$(Q)$(refresh_loader)

# DKMS looks for sources only in /usr/src.
install-dkms:
	$(Q)for file in $(MODULE_SOURCES); do \
		install -Dm 644 $$file "$(DESTDIR)/usr/src/tracecap-$(VERSION)/$$file" || exit; done
	$(Q)$(call fill,tools/packaging/dkms.conf.in,/usr/src/tracecap-$(VERSION)/dkms.conf)

install-agent: ## install the agent's systemd unit and its settings; it is not enabled
	$(Q)$(call fill,tools/packaging/tracedec-agent.service.in,$(PREFIX)/lib/systemd/system/tracedec-agent.service)
	$(Q)[ -e "$(DESTDIR)/etc/default/tracedec-agent" ] || install -Dm 644 \
		tools/packaging/tracedec-agent.default "$(DESTDIR)/etc/default/tracedec-agent"

DEB_DIRECTORY ?= $(B)/deb

deb: all ## build the packages tracedec and tracecap-dkms in build/deb
	$(Q)rm -rf $(DEB_DIRECTORY)/tracedec $(DEB_DIRECTORY)/tracecap-dkms
	$(Q)$(MAKE) -s install install-agent DESTDIR=$(DEB_DIRECTORY)/tracedec PREFIX=/usr \
		LIBDIR=/usr/lib/$$($(CC) -print-multiarch)
	$(Q)$(MAKE) -s install-dkms DESTDIR=$(DEB_DIRECTORY)/tracecap-dkms
	$(Q)tools/packaging/make-deb $(DEB_DIRECTORY) $(VERSION)

test-packages: ## install the packages, and a clone, in a clean Debian root; not part of CI
	$(Q)tools/setup packages
	$(Q)$(MAKE) $(PARALLEL_MAKE_FLAGS) deb
	$(Q)$(if $(filter 0,$(shell id -u)),,sudo) tests/install/clean-root $(DEB_DIRECTORY) \
		$$(tools/fetch kernel 6.1) $$(tools/fetch kernel 6.12)
