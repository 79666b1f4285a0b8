// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>

#include "base/strview.h"
#include "capture/backend/bpf_support.h"
#include "image/kernel/kallsyms.h"
#include "capture/assets/kernel_lookup.h"

#include "bpf/lookup.skel.h"

struct lookup_bpf *kernel_lookup_open(void)
{
	struct lookup_bpf *lookup;
	libbpf_print_fn_t printer;

	/* BPF would tell the names even then, but hiding them is what the administrator asked for. */
	if (!bpf_is_permitted() || !kallsyms_shows_addresses())
		return NULL;
	printer = silence_libbpf();
	lookup = lookup_bpf__open_and_load();
	restore_libbpf_printer(printer);
	return lookup;
}

void kernel_lookup_close(struct lookup_bpf *lookup)
{
	lookup_bpf__destroy(lookup);
}

static bool is_numbered(const char *name, const char *prefix, const char *digits, size_t least)
{
	return starts_with(name, prefix) && strspn(name + strlen(prefix), digits) >= least;
}

/* Only /proc/kallsyms gives such code the module "bpf". */
static bool is_bpf(const char *name)
{
	return is_numbered(name, "bpf_prog_", "0123456789abcdef", 2 * BPF_TAG_SIZE) ||
	       is_numbered(name, "bpf_trampoline_", "0123456789", 1);
}

/* "NAME+0xOFFSET/0xSIZE", then " [MODULE]" if it has one. Without a name, just the address. */
bool kernel_lookup_parse(char *text, u64 address, struct kernel_symbol_record *symbol)
{
	char *at = strstr(text, "+0x");
	u64 offset;

	if (!at)
		return false;
	*at = '\0';
	offset = strtoull(at + 1, &at, 16);
	if (*at != '/')
		return false;
	*symbol = (struct kernel_symbol_record){ address - offset, strtoull(at + 1, &at, 16), text,
						 is_bpf(text) ? "bpf" : "", NULL };
	if (starts_with(at, " [")) {
		symbol->module = at += strlen(" [");
		at[strcspn(at, "]")] = '\0';
	}
	return offset < symbol->size;
}

bool kernel_lookup(struct lookup_bpf *lookup, u64 address, struct kernel_symbol_record *symbol)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);

	lookup->bss->address = address;
	return !bpf_prog_test_run_opts(bpf_program__fd(lookup->progs.look_up), &run) &&
	       !run.retval && kernel_lookup_parse(lookup->bss->text, address, symbol);
}
