# SPDX-License-Identifier: GPL-2.0-only
# The pages of "export" and "diff": their style and scripts go inline, and C files embed the results.

PAGE := userspace/output/html/page

$(B)/%.html: $(PAGE)/%.html $(wildcard $(PAGE)/*.css $(PAGE)/*.js)
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q)awk -F'"' 'function inline(tag, file,  line) { \
			print "<" tag ">"; while ((getline line < file) > 0) print line; print "</" tag ">" } \
		/^<link rel="stylesheet"/ { inline("style", "$(PAGE)/" $$4); next } \
		/^<script src=/ { inline("script", "$(PAGE)/" $$2); next } { print }' $< >$@

$(B)/userspace/output/html/html.o: $(B)/page.html
$(B)/userspace/output/html/diff_page.o: $(B)/diff.html
$(B)/userspace/output/html/%.o: ALL_CFLAGS += -Wa,-I$(B)
